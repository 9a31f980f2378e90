#include "terminal.hpp"

#include <unistd.h>

#include <cerrno>
#include <cochat/text.hpp>
#include <cstdlib>
#include <iostream>
#include <system_error>

namespace cochat::cli {

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) == 1; }

bool has_colour(std::FILE* stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  return is_terminal(stream) && (no_colour == nullptr || *no_colour == '\0');
}

void write_now(std::FILE* stream, std::string_view text) {
  if (text.empty()) return;
  if (std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

void print_error(std::string_view message) { std::cerr << "cochat: " + printable(message) + '\n'; }

void print_error(const Error& error) { std::cerr << "cochat: " << error << '\n'; }

}  // namespace cochat::cli
