#include "cli/common/terminal.hpp"

#include <cochat/text.hpp>
#include <sstream>
#include <system_error>

#include "platform/environment.hpp"
#include "platform/program.hpp"

namespace cochat::cli {
namespace {

bool is_stdout_given_up = false;
bool is_stderr_given_up = false;

}  // namespace

bool has_colour(std::FILE* stream) {
  return is_terminal(stream) && platform::variable("NO_COLOR").value_or("").empty();
}

void write_now(std::FILE* stream, std::string_view text) {
  bool& is_given_up = stream == stdout ? is_stdout_given_up : is_stderr_given_up;
  if (is_given_up) return;
  const std::error_code error =
      platform::write_all(stream, text, [] { return platform::interrupt_signal() != 0; });
  is_given_up = error == std::errc::interrupted;
  if (error && !is_given_up && stream == stdout) {
    throw std::system_error(error, "cannot write the output");
  }
}

bool was_output_cut() { return is_stdout_given_up; }

void print_error(std::string_view message) {
  write_now(stderr, "cochat: " + printable(message) + '\n');
}

void print_error(const Error& error) { print_error((std::ostringstream() << error).str()); }

}  // namespace cochat::cli
