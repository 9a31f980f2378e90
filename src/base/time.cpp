#include "base/time.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <iomanip>
#include <sstream>

namespace cochat::inline base {

namespace {

/// The offset in what follows a time's seconds, such as ".25+02:00" or " -0530".
std::chrono::minutes offset_in(std::istream& rest) {
  const auto is_sign = [](int c) { return c == '+' || c == '-'; };
  while (rest.good() && !is_sign(rest.peek())) rest.ignore();
  const int sign = rest.get() == '-' ? -1 : 1;
  std::tm parts{};
  rest >> std::get_time(&parts, "%H");
  if (rest.peek() == ':') rest.ignore();
  rest >> std::get_time(&parts, "%M");
  return std::chrono::minutes(sign * (parts.tm_hour * 60 + parts.tm_min));
}

}  // namespace

std::optional<std::chrono::sys_seconds> parse_date(std::string_view text) {
  if (text.empty()) return std::nullopt;  // The usual case, which needs no stream.
  for (const char* format : {"%a, %d %b %Y %H:%M:%S", "%a, %d-%b-%y %H:%M:%S",
                             "%a %b %d %H:%M:%S %Y", "%Y-%m-%dT%H:%M:%S"}) {
    std::tm parts{};
    std::istringstream in{std::string(text)};
    in.imbue(std::locale::classic());
    if (!(in >> std::get_time(&parts, format)) || parts.tm_mday == 0) continue;
    const std::chrono::sys_days day =
        std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
    return day + std::chrono::seconds(parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec) -
           offset_in(in);
  }
  return std::nullopt;
}

std::string format_date(std::chrono::sys_seconds time) {
  using namespace std::chrono;
  time = std::clamp(time, sys_seconds(), sys_seconds(seconds(253402300799)));
  const sys_days day = floor<days>(time);
  const year_month_day date(day);
  const int second = static_cast<int>((time - day).count());
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%d-%02u-%02uT%02d:%02d:%02dZ", int{date.year()},
                unsigned{date.month()}, unsigned{date.day()}, second / 3600, second / 60 % 60,
                second % 60);
  return text.data();
}

}  // namespace cochat::inline base
