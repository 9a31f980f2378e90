#include "recording/recording_file.hpp"

#include <cochat/json.hpp>
#include <cochat/text.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_file.hpp"

namespace cochat::recording {
namespace {

constexpr std::string_view header_start = R"({"format":"cochat.recording","version":1)";

/// Returns whether `line` is a header.
bool read_header(const json::value& line, Recording& into) {
  if (text_of(member(&line, "format")) != "cochat.recording") return false;
  if (const json::value* version = member(&line, "version"); number_of(version) != 1.0) {
    throw request_error("its version is " + (version ? excerpt(to_json(*version)) : "missing") +
                        ", but this program reads version 1");
  }
  const std::int64_t retries =
      integer_of(member(&line, "max_retries")).value_or(Recording().max_retries);
  into.max_retries = static_cast<int>(std::clamp<std::int64_t>(retries, 0, INT32_MAX));
  return true;
}

/// Sets `number` to that of each line in turn.
Recording parse_lines(std::string_view rest, std::size_t& number) {
  Recording all;
  std::size_t run = 0;
  for (std::size_t count = 1; !rest.empty(); ++count) {
    number = count;
    const std::string_view text = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(text.size());
    rest.remove_prefix(std::min<std::size_t>(rest.starts_with("\r\n") ? 2 : 1, rest.size()));
    if (trimmed(text).empty()) continue;
    if (run == 0 && text.find("cochat.recording") == text.npos) break;
    const json::value line = parse_json_line(text);
    if (read_header(line, all)) run = number;
    if (run == 0) break;
    if (run != number) all.lines.push_back({read_call(line), number, run});
  }
  if (run > 0) return all;
  throw request_error("it is not a recording, which starts with " + std::string(header_start) +
                      '}');
}

}  // namespace

Recording read_recording(const std::string& path, const std::string& failure) {
  std::size_t number = 1;
  try {
    return parse_lines(decode_text(bytes_of_file(path)), number);
  } catch (const Error& error) {
    throw request_error(failure + path + ": line " + std::to_string(number) + ": " + error.what());
  } catch (const std::system_error& error) {
    throw request_error(failure + path + ": " + error.code().message());
  }
}

RecordingFile::RecordingFile(const std::string& path, int max_retries) try
    : file_(path, Opening::append, true) {
  if (std::string start; file_.is_regular() && file_.read(0, 2, start) > 0) {
    read_recording(path, "cannot add to ");
    if (is_marked_utf16(start)) throw request_error("cannot add to " + path + ": save it as UTF-8");
    file_.end_line();
  }
  add(std::string(header_start) + R"(,"max_retries":)" + std::to_string(max_retries) + '}');
} catch (const std::system_error& error) {
  throw request_error(error.what());
}

void RecordingFile::add(std::string line) {
  const std::lock_guard lock(mutex_);
  file_.write(line += '\n');
}

}  // namespace cochat::recording
