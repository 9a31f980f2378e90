#include "cli/common/input.hpp"

#include <cochat/json.hpp>
#include <span>
#include <system_error>

#include "platform/console.hpp"
#include "platform/file.hpp"
#include "platform/path.hpp"

namespace cochat::cli {
namespace {

void check_read(bool succeeded, const std::string& name) {
  if (succeeded) return;
  const std::error_code cause = platform::last_error();
  throw UsageError("cannot read " + name + ": " + cause.message());
}

}  // namespace

Input::Input(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? platform::duplicate(platform::handle_of(stdin))
                        : platform::open_file(path_of(path), platform::Opening::read, false)) {
  check_read(file_.get() != platform::no_file, name_);
}

std::string Input::read_block() {
  std::string block(65536, '\0');
  std::span<char> room = block;
  while (!room.empty() && !has_ended_) {
    const std::optional<std::size_t> size = offset_
                                                ? platform::read_file(file_.get(), room, offset_)
                                                : platform::read_some(file_.get(), room);
    check_read(size.has_value(), name_);
    has_ended_ = size == 0U;
    room = room.subspan(*size);
    if (offset_) *offset_ += *size;
  }
  block.resize(block.size() - room.size());
  return block;
}

void Input::copy() {
  const auto check = [this](bool succeeded) {
    if (succeeded) return;
    const std::error_code cause = platform::last_error();
    throw std::system_error(cause, "cannot make a temporary copy of " + name_);
  };
  platform::OwnFile copy(platform::open_scratch());
  check(copy.get() != platform::no_file);
  for (std::string block; !(block = read_block()).empty();)
    check(platform::append_to(copy.get(), block));
  file_ = std::move(copy);
  rewind();
}

std::string read_input(const std::string& path) {
  Input file(path);
  std::string bytes;
  for (std::string block; !(block = file.read_block()).empty();) bytes += block;
  return bytes;
}

boost::json::value read_json_input(const std::string& path) {
  return reading(path, [&] { return parse_json(read_input(path)); });
}

}  // namespace cochat::cli
