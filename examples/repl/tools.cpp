#include "tools.hpp"

#include <array>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <charconv>
#include <cmath>
#include <ctime>
#include <string>
#include <string_view>

namespace repl {
namespace {

struct Calculation {
  std::string expression;
};
BOOST_DESCRIBE_STRUCT(Calculation, (), (expression))
COCHAT_DESCRIBE_FIELD(Calculation, expression, "Numbers, + - * / ^ and parentheses")

/// Recursive descent, with one function for each level of precedence.
class Calculator {
 public:
  explicit Calculator(std::string_view text) : rest_(text) {}

  double whole() {
    const double value = sum();
    if (!rest_.empty()) fail();
    return value;
  }

 private:
  double sum() {
    double value = product();
    while (const char sign = take("+-")) value += sign == '+' ? product() : -product();
    return value;
  }
  double product() {
    double value = power();
    while (const char sign = take("*/")) value = sign == '*' ? value * power() : value / power();
    return value;
  }
  double power() {
    if (const char sign = take("+-")) return sign == '+' ? power() : -power();
    const double base = atom();
    return take("^") != 0 ? std::pow(base, power()) : base;
  }
  double atom() {
    double value = 0;
    if (take("(") != 0) {
      value = sum();
      if (take(")") == 0) fail();
      return value;
    }
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) fail();
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  /// Takes the next character and returns it, if it is one of `wanted`. Otherwise returns 0.
  char take(std::string_view wanted) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (rest_.empty() || wanted.find(rest_.front()) == wanted.npos) return 0;
    const char found = rest_.front();
    rest_.remove_prefix(1);
    return found;
  }
  [[noreturn]] void fail() const {
    throw cochat::ToolError(rest_.empty() ? "the expression ends too soon"
                                          : "cannot read \"" + std::string(rest_) + '"');
  }

  std::string_view rest_;
};

// The text of a ToolError goes back to the model, which can then try again.
std::string calculate(const Calculation& calculation) {
  if (calculation.expression.size() > 1000) throw cochat::ToolError("the expression is too long");
  const double value = Calculator(calculation.expression).whole();
  if (!std::isfinite(value)) throw cochat::ToolError("the result is not a finite number");
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value,
                                     std::chars_format::general, 15)
                           .ptr};
}

std::string tell_time() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 64> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%A %Y-%m-%d %H:%M:%S %z", std::localtime(&now))};
}

struct Countdown {
  int seconds = 0;
};
BOOST_DESCRIBE_STRUCT(Countdown, (), (seconds))

boost::asio::awaitable<void> count_down(Countdown countdown, cochat::ToolContext call) {
  if (countdown.seconds > 60) throw cochat::ToolError("it takes at most 60 seconds");
  boost::asio::steady_timer timer(co_await boost::asio::this_coro::executor);
  for (int left = countdown.seconds; left > 0; --left) {
    call.report(std::to_string(left) + " s left");
    timer.expires_after(std::chrono::seconds(1));
    co_await timer.async_wait(boost::asio::use_awaitable);
  }
}

}  // namespace

std::vector<cochat::Tool> harmless_tools() {
  return {cochat::Tool("clock", "Tells the local date and time", tell_time),
          cochat::Tool("calculator", "Evaluates arithmetic", calculate),
          cochat::Tool("countdown", "Waits for some seconds", count_down)};
}

}  // namespace repl
