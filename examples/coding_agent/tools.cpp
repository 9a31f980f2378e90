#include "tools.hpp"

#include <algorithm>
#include <cochat/run_blocking.hpp>
#include <fstream>
#include <iterator>
#include <random>
#include <set>
#include <stop_token>

namespace {

namespace asio = boost::asio;
namespace fs = std::filesystem;
using cochat::ToolError;

struct Read {
  std::string path;
};
BOOST_DESCRIBE_STRUCT(Read, (), (path))

struct Search {
  std::string text;
};
BOOST_DESCRIBE_STRUCT(Search, (), (text))
COCHAT_DESCRIBE_FIELD(Search, text, "If it is empty, the files are listed")

struct Edit {
  std::string path;
  std::string old_text;
  std::string new_text;
};
BOOST_DESCRIBE_STRUCT(Edit, (), (path, old_text, new_text))
COCHAT_DESCRIBE_FIELD(Edit, old_text, "It must occur once, or be empty for a new file")

bool is_hidden(const fs::path& name) { return name.string().starts_with('.'); }

/// It follows links first. A way out of the folder then starts with "..", which counts as hidden.
fs::path inside(const fs::path& root, const std::string& path) {
  fs::path file = fs::weakly_canonical(root / path);
  const fs::path steps = file.lexically_relative(root);
  if (steps.empty() || std::ranges::any_of(steps, is_hidden) || fs::is_symlink(file)) {
    throw ToolError('"' + path + "\" is not a visible file in the folder");
  }
  return file;
}

std::string text_in(const fs::path& file) {
  std::ifstream in;
  if (fs::is_regular_file(file)) in.open(file, std::ios::binary);
  if (!in.is_open()) throw ToolError("there is no file to read at that path");
  return {std::istreambuf_iterator<char>(in), {}};
}

std::set<fs::path> files_in(const fs::path& root) {
  std::set<fs::path> files;
  for (fs::recursive_directory_iterator at(root, fs::directory_options::skip_permission_denied),
       end;
       at != end; ++at) {
    if (is_hidden(at->path().filename())) {
      at.disable_recursion_pending();
    } else if (at->is_regular_file() && !at->is_symlink()) {
      files.insert(at->path().lexically_relative(root));
    }
  }
  return files;
}

std::string search_in(const fs::path& root, const std::string& text,
                      const cochat::ToolContext& call, const std::stop_token& stop) {
  std::string found;
  int count = 0;
  for (const fs::path& file : files_in(root)) {
    if (stop.stop_requested()) break;
    if (++count % 1000 == 0) call.report("searched " + std::to_string(count) + " files");
    if (text.empty()) found += file.string() + '\n';
    std::ifstream in(root / file);
    std::string line;
    for (int number = 1; !text.empty() && std::getline(in, line); ++number) {
      if (line.find('\0') != line.npos) break;
      if (line.find(text) == line.npos) continue;
      found += file.string() + ':' + std::to_string(number) + ": " + line.substr(0, 200) + '\n';
    }
  }
  return found.empty() ? "Nothing was found." : found;
}

/// A crash or a full disk leaves the old file.
void write(const fs::path& file, const std::string& text) {
  fs::create_directories(file.parent_path());
  const fs::path draft = file.parent_path() / (".edit" + std::to_string(std::random_device()()));
  std::ofstream out(draft, std::ios::binary);
  if (out && fs::exists(file)) fs::permissions(draft, fs::status(file).permissions());
  out << text;
  out.close();
  if (!out) {
    fs::remove(draft);
    throw ToolError("the file could not be written");
  }
  fs::rename(draft, file);
}

void edit_in(const fs::path& root, const Edit& edit) {
  const fs::path file = inside(root, edit.path);
  std::string text = edit.old_text.empty() && !fs::exists(file) ? "" : text_in(file);
  const std::size_t at = text.find(edit.old_text);
  if (at == text.npos || at != text.rfind(edit.old_text)) {
    throw ToolError("old_text must occur exactly once in the file");
  }
  write(file, text.replace(at, edit.old_text.size(), edit.new_text));
}

}  // namespace

Folder::Folder(const fs::path& path) : root_(fs::weakly_canonical(fs::absolute(path))) {
  if (!fs::is_directory(root_)) throw std::runtime_error(path.string() + " is not a folder");
}

cochat::Tool Folder::read() {
  return {"read", "Gives the text of a file",
          [this](const Read& asked) -> asio::awaitable<std::string> {
            co_return co_await cochat::run_blocking(
                pool(), [&] { return text_in(inside(root_, asked.path)); });
          }};
}

cochat::Tool Folder::search() {
  const auto handler = [this](const Search& asked,
                              const cochat::ToolContext& call) -> asio::awaitable<std::string> {
    co_return co_await cochat::run_blocking(pool(), [&](const std::stop_token& stop) {
      return search_in(root_, asked.text, call, stop);
    });
  };
  return {"search", "Finds the lines that have a text", handler};
}

cochat::Tool Folder::edit() {
  const auto handler = [this](const Edit& asked) -> asio::awaitable<void> {
    co_await cochat::run_blocking(pool(), [&] { edit_in(root_, asked); });
  };
  return cochat::Tool("edit", "Replaces a text in a file", handler).set_exclusive();
}
