#include <algorithm>
#include <cochat/profile_sweep.hpp>
#include <cochat/text.hpp>

#include "profile/profile_charts.hpp"
#include "profile/profile_report.hpp"
#include "profile/report_tables.hpp"

namespace cochat {
namespace profiling {
namespace {

constexpr std::string_view page_head = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --text: #1c2330; --dim: #5d6779; --page: #fff; --card: #f3f5f8;
  --grid: #dde1e8; --wait: #b5c7e6; --flow: #2f6fd0; --fail: #d23c3c; --warn: #fff3d1 }
@media (prefers-color-scheme: dark) { :root { --text: #e5e9f0; --dim: #9aa4b5; --page: #14171d;
  --card: #1e232c; --grid: #303743; --wait: #3d5378; --flow: #6aa4ff; --fail: #ff6b6b;
  --warn: #42381a } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--text); background: var(--page);
  max-width: 980px; margin: 32px auto; padding: 0 16px; overflow-wrap: break-word }
h1 { font-size: 22px } h2 { font-size: 17px; margin: 32px 0 8px } h3 { font-size: 14px; margin: 0 }
.figures, .charts { display: grid; gap: 10px }
.figures { grid-template-columns: repeat(auto-fit, minmax(125px, 1fr)) }
.charts { grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr)) }
.figures div, .charts div { background: var(--card); border-radius: 8px; padding: 10px 14px }
.figures div { color: var(--dim); font-size: 13px }
.figures b { display: block; color: var(--text); font-size: 21px }
.warning { background: var(--warn); border-radius: 8px; padding: 8px 14px }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: right; padding: 5px 10px; border-bottom: 1px solid var(--grid) }
th:first-child, td:first-child, .errors :is(th, td) { text-align: left }
.errors td:last-child { overflow-wrap: anywhere }
svg { display: block; width: 100% } text { fill: var(--dim); font-size: 11px; text-anchor: middle }
i { display: inline-block; width: 11px; height: 11px; margin: 0 5px 0 14px }
.wait { fill: var(--wait); background: var(--wait) } .grid { fill: var(--grid) }
.flow { fill: var(--flow); background: var(--flow) } .mark { fill: var(--text) }
.fail { fill: var(--fail); background: var(--fail) }
.plots { grid-template-columns: 100% }
.answer { font-size: 18px; border-left: 4px solid var(--flow); padding: 4px 14px }
.best td { background: var(--card); font-weight: bold } .wide { overflow-x: auto }
.line { fill: none; stroke: var(--wait); stroke-width: 2 } .end { text-anchor: end }
.ring { fill: none; stroke: var(--text); stroke-width: 2 } .start { text-anchor: start }
.strong { fill: var(--text); font-weight: bold }
.missed { fill: var(--card); stroke: var(--fail); stroke-width: 2 }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 2px 20px }
dt { color: var(--dim) } dd { margin: 0 }
</style>
)html";

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += "&#" + std::to_string(static_cast<int>(c)) + ";";
    }
  }
  return escaped;
}

/// A table's row, with `texts` in elements that are named `cell`.
std::string html_row(const std::string& cell, const Cells& texts, bool is_marked = false) {
  std::string row = is_marked ? "<tr class=\"best\">" : "<tr>";
  for (const std::string& text : texts) {
    row.append("<" + cell + ">").append(html_text(text)).append("</" + cell + ">");
  }
  return row + "</tr>\n";
}

std::string html_rows(const Cells& head, const std::vector<Cells>& rows) {
  std::string html = html_row("th", head);
  for (const Cells& row : rows) html += html_row("td", row);
  return html;
}

std::string chart_html(const std::string& name, const std::string& svg) {
  return "<div><h3>" + name + "</h3>" + svg + "</div>\n";
}

std::string errors_html(const ProfileReport& report, const std::string& heading) {
  if (report.errors.empty()) return "";
  return "<h2>" + heading + "</h2>\n<table class=\"errors\">" +
         html_rows({"Kind", "Calls", "First message"}, error_rows(report)) + "</table>\n";
}

template <class Report>
std::string html_page(const Report& report, std::string_view title, const std::string& body) {
  std::string page = std::string(page_head) + "<title>" + html_text(title) + "</title>\n<h1>" +
                     html_text(title) + "</h1>\n";
  for (const std::string& warning : report.warnings) {
    page += "<p class=\"warning\"><b>Warning:</b> " + html_text(warning) + ".</p>\n";
  }
  page += body + "<h2>Settings</h2>\n<dl>";
  for (const Cells& setting : setting_rows(report.settings)) {
    page += "<dt>" + html_text(setting[0]) + "</dt><dd>" + html_text(setting[1]) + "</dd>\n";
  }
  return page + "</dl>\n</html>\n";
}

std::string figures_html(const ProfileReport& report) {
  std::string html = "<section class=\"figures\">\n";
  const auto add = [&html](const std::string& value, const std::string& name) {
    html += "<div><b>" + value + "</b>" + name + "</div>\n";
  };
  add(std::to_string(report.records.size()),
      "requests, " + std::to_string(report.failed) + " failed");
  add(decimal_text(report.duration.count(), 2) + " s",
      decimal_text(report.client_cpu.count(), 2) + " s of client CPU");
  add(decimal_text(report.requests_per_second, 2), "successes/s");
  add(percent_text(report.slo_attainment.value_or(0)),
      "within limits, " + decimal_text(report.goodput_per_second, 2) + "/s");
  add(decimal_text(report.output_tokens_per_second, 1), "output tokens/s");
  add(std::to_string(report.peak_concurrency), "open at the peak");
  const std::string cached =
      report.cached_tokens ? ", " + std::to_string(*report.cached_tokens) + " cached" : "";
  if (report.prompt_tokens) add(std::to_string(*report.prompt_tokens), "prompt tokens" + cached);
  return html + "</section>\n";
}

std::string times_html(const ProfileReport& report) {
  std::string charts;
  for (const Metric& metric : metrics) {
    const Distribution& times = report.*metric.times;
    if (!times.samples().empty()) charts += chart_html(metric.name, histogram_svg(times));
  }
  return "<h2>Times</h2>\n<table>" +
         html_rows({"Milliseconds", "mean", "p50", "p90", "p99", "max"}, time_rows(report)) +
         "</table>\n<h2>Distributions</h2>\n<section class=\"charts\">" + charts + "</section>\n";
}

std::string curves_html(const SweepReport& sweep) {
  std::string charts;
  for (const Metric& metric : metrics) {
    if (!metric.is_swept) continue;
    const SweepCurve curve(sweep, metric);
    if (curve.points.empty()) continue;
    charts += chart_html(metric.name + std::string(", p99"), sweep_svg(sweep, curve));
  }
  if (charts.empty()) return "";
  return "<h2>Latency against throughput</h2>\n<p>Each dot is a step, and the line joins them in "
         "order of load. A full dot met the limits, and a hollow one missed them.</p>\n"
         "<section class=\"charts plots\">" +
         charts + "</section>\n";
}

std::string steps_html(const SweepReport& sweep) {
  std::string rows = html_row("th", {"Load", "Calls", "Failed", "Requests/s", "Tokens/s", "TTFT",
                                     "TPOT", "Latency", "Within limits", ""});
  for (const ProfileReport* step : steps_by_load(sweep)) {
    const bool is_answer = is_best(sweep, *step);
    const char* const verdict = step->meets_limits() ? "met" : "missed";
    rows += html_row("td", step_row(*step, load_text(*step), is_answer ? "answer" : verdict),
                     is_answer);
  }
  return "<h2>Steps</h2>\n<p>Times are the p99, in milliseconds.</p>\n<div class=\"wide\"><table>" +
         rows + "</table></div>\n";
}

}  // namespace
}  // namespace profiling

std::string to_html(const ProfileReport& report, std::string_view title) {
  using namespace profiling;
  std::string body = figures_html(report) + errors_html(report, "Errors");
  if (!report.records.empty()) {
    body += times_html(report) + "<h2>Timeline</h2>\n<p>" +
            (report.records.size() > max_timeline_rows ? "A sample of the calls" : "The calls") +
            ", in the order that they started:"
            "<i class=\"wait\"></i>waiting<i class=\"flow\"></i>receiving tokens"
            "<i class=\"fail\"></i>failed</p>\n" +
            timeline_svg(report);
  }
  return html_page(report, title, body);
}

std::string to_html(const SweepReport& sweep, std::string_view title) {
  using namespace profiling;
  std::string body = "<p class=\"answer\">" + html_text(sweep.answer) + "</p>\n" +
                     curves_html(sweep) + steps_html(sweep);
  const std::vector<const ProfileReport*> steps = steps_by_load(sweep);
  const auto failing = std::ranges::find_if(steps, &ProfileReport::failed);
  if (failing != steps.end()) body += errors_html(**failing, "Errors at " + load_text(**failing));
  return html_page(sweep, title, body);
}

}  // namespace cochat
