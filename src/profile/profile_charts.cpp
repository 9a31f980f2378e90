#include "profile/profile_charts.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "profile/profile_report.hpp"

namespace cochat::profiling {
namespace {

/// A plot with a linear horizontal axis.
class Plot {
 public:
  static constexpr double margin = 26;

  Plot(double width, double height, double low, double high, std::string_view unit,
       double left = margin)
      : width_(width), height_(height), left_(left), low_(low), range_(std::max(high - low, 1e-3)) {
    // A step is less than 2.5 times this, so at least two ticks fit.
    const double rough = range_ / std::max(width / 90, 5.0);
    double step = std::pow(10, std::floor(std::log10(rough)));
    const int decimals = std::max(0, -static_cast<int>(std::floor(std::log10(rough))));
    step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : 2;
    for (int i = 0;; ++i) {
      const double tick = (std::ceil(low / step) + i) * step;
      if (tick > low + range_) break;
      box("grid", x_of(tick), 0, 1, height_);
      label(x_of(tick), height_ + 16, decimal_text(tick, decimals) + " " + std::string(unit));
    }
  }

  double x_of(double value) const { return (value - low_) / range_ * width_; }

  /// `y` counts down from the top. `tip` shows under the pointer.
  void box(std::string_view style, double x, double y, double width, double height,
           const std::string& tip = "") {
    shapes_ += "<rect class=\"" + std::string(style) + "\"" + attribute("x", x) +
               attribute("y", y) + attribute("width", width) + attribute("height", height) +
               (tip.empty() ? "/>" : "><title>" + tip + "</title></rect>");
  }

  void label(double x, double y, const std::string& text, const std::string& style = "") {
    shapes_ += (style.empty() ? "<text" : "<text class=\"" + style + "\"") + attribute("x", x) +
               attribute("y", y) + ">" + text + "</text>";
  }

  void dot(const std::string& style, double x, double y, double radius, const std::string& tip) {
    shapes_ += "<circle class=\"" + style + "\"" + attribute("cx", x) + attribute("cy", y) +
               attribute("r", radius) + "><title>" + tip + "</title></circle>";
  }

  void line(double x1, double y1, double x2, double y2) {
    shapes_ += "<line class=\"line\"" + attribute("x1", x1) + attribute("y1", y1) +
               attribute("x2", x2) + attribute("y2", y2) + "/>";
  }

  std::string svg() const {
    return R"(<svg role="img" viewBox=")" + decimal_text(-left_, 0) + " -18 " +
           decimal_text(left_ + width_ + margin, 0) + " " + decimal_text(height_ + 42, 0) + "\">" +
           shapes_ + "</svg>\n";
  }

 private:
  static std::string attribute(const std::string& name, double value) {
    return " " + name + "=\"" + decimal_text(value, 2) + "\"";
  }

  double width_;
  double height_;
  double left_;
  double low_;
  double range_;
  std::string shapes_;
};

/// Round numbers for a logarithmic axis, from the last at or below `low` to the first above `high`.
/// So there are at least two, however narrow the range is.
std::vector<double> ticks_around(double low, double high) {
  const bool is_wide = high > 1e4 * low;  // More labels would run into each other.
  std::vector<double> ticks;
  for (int power = static_cast<int>(std::floor(std::log10(low))) - 1;; ++power) {
    for (const int digit : {1, 2, 5}) {
      if (is_wide && digit > 1) break;
      const double tick = digit * std::pow(10, power);
      if (tick <= low) ticks.clear();
      ticks.push_back(tick);
      if (tick > high) return ticks;
    }
  }
}

}  // namespace

std::string histogram_svg(const Distribution& times) {
  constexpr double width = 420;
  constexpr double height = 130;
  constexpr int bins = 42;
  Plot plot(width, height, times.percentile(0).count(), times.percentile(100).count(), "ms");
  const std::vector<std::size_t> counts = times.histogram(bins);
  const auto tallest = static_cast<double>(*std::max_element(counts.begin(), counts.end()));
  const double bin_width = plot.x_of(times.percentile(100).count()) / bins;
  for (int bin = 0; bin < bins; ++bin) {
    if (counts[bin] == 0) continue;
    const double bar = std::max(1.5, static_cast<double>(counts[bin]) / tallest * height);
    plot.box("flow", bin * bin_width, height - bar, std::max(bin_width - 1, 1.0), bar,
             std::to_string(counts[bin]) + " samples");
  }
  double free_from = -Plot::margin;
  for (const int percent : {50, 90, 99}) {
    const double x = plot.x_of(times.percentile(percent).count());
    if (x < free_from) continue;
    plot.box("mark", x, 0, 1, height);
    plot.label(x, -5, "p" + std::to_string(percent));
    free_from = x + 28;
  }
  return plot.svg();
}

std::string timeline_svg(const ProfileReport& report) {
  using Seconds = std::chrono::duration<double>;
  const std::size_t count = report.records.size();
  const std::size_t rows = std::min(count, max_timeline_rows);
  const double row = std::min(14.0, 420 / static_cast<double>(rows));
  const double thickness = row > 3 ? row * 0.8 : std::max(row, 0.8);
  Plot plot(920, row * static_cast<double>(rows), 0, report.duration.count(), "s");
  for (std::size_t i = 0; i < rows; ++i) {
    // Each row stands for a run of calls, and shows a failed one if the run has one.
    const auto first = report.records.begin() + static_cast<std::ptrdiff_t>(i * count / rows);
    const auto last = report.records.begin() + static_cast<std::ptrdiff_t>((i + 1) * count / rows);
    const auto failed = std::find_if(first, last, [](auto& r) { return r.timing.end.error; });
    const ProfileRecord& record = failed != last ? *failed : *first;
    const Timing& timing = record.timing;
    const std::string tip =
        "call " + std::to_string(record.index) + ": " +
        decimal_text(Distribution::Milliseconds(timing.latency).count(), 1) + " ms" +
        (timing.end.error ? ", " + std::string(to_string(timing.end.error->kind())) : "");
    const Seconds start = record.due + record.dispatch_lag;
    const auto span = [&](std::string_view style, Seconds from, Seconds to) {
      plot.box(style, plot.x_of((start + from).count()), row * static_cast<double>(i),
               std::max(plot.x_of((to - from).count()), 1.5), thickness, tip);
    };
    span(timing.end.error ? "fail" : "wait", Seconds(), timing.latency);
    if (!timing.end.error && timing.first_token) span("flow", *timing.first_token, timing.latency);
  }
  return plot.svg();
}

std::string sweep_svg(const SweepReport& sweep, const SweepCurve& curve) {
  constexpr double width = 860;
  constexpr double height = 230;
  Plot plot(width, height, 0, curve.most_throughput * 1.05, "requests/s", 76);
  // The axis of time is logarithmic, since an overload multiplies a time.
  const std::vector<double> ticks = ticks_around(curve.least_time / 1.2, curve.most_time * 1.2);
  const auto y_of = [&](double time) {
    return height * std::log(ticks.back() / time) / std::log(ticks.back() / ticks.front());
  };
  for (const double tick : ticks) {
    const int decimals = static_cast<int>(std::max(0.0, std::ceil(-std::log10(tick * 1.5))));
    plot.box("grid", 0, y_of(tick), width, 1);
    plot.label(-6, y_of(tick) + 4, decimal_text(tick, decimals) + " ms", "end");
  }
  if (const std::optional<double> limit = curve.limit) {
    plot.box("fail", 0, y_of(*limit), width, 1);
    plot.label(6, y_of(*limit) - 5, "limit: " + decimal_text(*limit, 0) + " ms", "start");
  }
  const auto x_of = [&](const ProfileReport* step) { return plot.x_of(step->requests_per_second); };
  for (std::size_t i = 1; i < curve.points.size(); ++i) {
    const SweepCurve::Point from = curve.points[i - 1], to = curve.points[i];
    plot.line(x_of(from.step), y_of(from.time), x_of(to.step), y_of(to.time));
  }
  for (const auto& [step, time] : curve.points) {
    const std::string tip = load_text(*step) + ": " + decimal_text(time, 1) + " ms";
    plot.dot(step->meets_limits() ? "flow" : "missed", x_of(step), y_of(time), 4, tip);
    if (!is_best(sweep, *step)) continue;
    plot.dot("ring", x_of(step), y_of(time), 9, tip);
    plot.box("mark", x_of(step) - 0.5, 0, 1, y_of(time) - 9);
    plot.label(std::clamp(x_of(step), 76.0, width - 60), -5, "answer: " + load_text(*step),
               "strong");
  }
  return plot.svg();
}

}  // namespace cochat::profiling
