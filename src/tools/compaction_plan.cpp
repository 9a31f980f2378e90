#include "tools/compaction_plan.hpp"

#include <algorithm>

#include "values/token_estimate.hpp"

namespace cochat::tools {
namespace {

std::size_t bytes_in(std::int64_t tokens) {
  return static_cast<std::size_t>(tokens) * values::bytes_per_token;
}

std::int64_t sent_tokens(const Message& message, std::optional<std::size_t> sent_bytes) {
  const std::int64_t whole = values::estimate_tokens_of(message);
  return sent_bytes ? std::min(whole, values::tokens_in(*sent_bytes)) : whole;
}

/// The largest size to which `sizes` can be cut so that they fit `total` together.
std::int64_t fair_share(std::vector<std::int64_t> sizes, std::int64_t total) {
  std::ranges::sort(sizes);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::int64_t share = total / static_cast<std::int64_t>(sizes.size() - i);
    if (sizes[i] > share) return share;
    total -= sizes[i];
  }
  return INT64_MAX;
}

/// Measures the history in a view as a plan would leave it.
struct Measure {
  std::int64_t of(std::size_t place) const {
    if (std::ranges::binary_search(plan.fixed, place)) return 0;
    const auto cut = plan.sent_bytes.find(place);
    return sent_tokens(chat[place],
                       cut != plan.sent_bytes.end() ? cut->second : chat[place].sent_bytes);
  }

  std::int64_t of(std::span<const std::size_t> places) const {
    std::int64_t tokens = 0;
    for (const std::size_t place : places) tokens += of(place);
    return tokens;
  }

  /// All but the summary that stays after a cut at this index.
  std::int64_t from(std::size_t cut) const {
    const std::span view(plan.view);
    return of(values::kept_of(chat, view.first(cut))) + of(view.subspan(cut));
  }

  std::span<const Message> chat;
  const CompactionPlan& plan;
};

void cut_results(CompactionPlan& plan, const Measure& size, std::span<const std::size_t> round) {
  constexpr std::int64_t least_share = 64;
  values::Places results;
  std::vector<std::int64_t> sizes;
  for (const std::size_t place : round) {
    if (size.chat[place].role != Role::tool) continue;
    results.push_back(place);
    sizes.push_back(size.of(place));
  }
  const std::int64_t others = size.of(round) - size.of(results);
  const std::int64_t total = std::max(plan.room / 2 - others, plan.room / 4);
  const std::int64_t share = std::max(fair_share(std::move(sizes), total), least_share);
  for (const std::size_t place : results) {
    if (size.of(place) > share) plan.sent_bytes[place] = bytes_in(share);
  }
}

}  // namespace

CompactionPlan::CompactionPlan(std::span<const Message> chat, values::Places places,
                               std::int64_t wanted)
    : view(std::move(places)),
      fixed(values::kept_of(chat, view)),
      room(std::max(wanted, least_room)) {
  const Measure size{chat, *this};
  std::vector<std::size_t> cuts = values::cuts_in(chat, view);
  // Results that the model has not seen stay in the newest round, whatever the user has said since.
  const auto is_work = [&](std::size_t place) {
    return chat[place].role == Role::tool || chat[place].role == Role::assistant;
  };
  const auto work = std::find_if(view.rbegin(), view.rend(), is_work);
  const bool has_results = work != view.rend() && chat[*work].role == Role::tool;
  const auto after_work = static_cast<std::size_t>(view.rend() - work);
  if (has_results) std::erase_if(cuts, [&](std::size_t each) { return each >= after_work; });
  if (!cuts.empty()) {
    const auto newest = std::span(view).subspan(cuts.back());
    if (size.of(newest) > room) cut_results(*this, size, newest);
    const auto keeps_too_much = [&](std::size_t each) { return size.from(each) > room / 4; };
    if (size.of(view) >= room)
      cut = *std::partition_point(cuts.begin(), cuts.end() - 1, keeps_too_much);
    // The calls themselves are too large, or too many.
    if (size.of(newest) > room && has_results) {
      cut = after_work;
      sent_bytes.clear();
    }
  }
  const std::size_t summary = values::summary_place(chat);
  const bool has_summary = !chat.empty() && chat[summary].is_summary;
  if (cut &&
      values::kept_of(chat, std::span(view).first(*cut)).size() + (has_summary ? 1 : 0) == *cut) {
    cut.reset();  // Nothing would go.
  }
  if (cut || !has_summary) return;
  if (const auto bytes = bytes_for_summary(chat[summary], room)) sent_bytes[summary] = *bytes;
}

std::optional<std::size_t> bytes_for_summary(const Message& summary, std::int64_t room) {
  const std::int64_t most = std::max(room / 2, least_room);
  if (sent_tokens(summary, summary.sent_bytes) <= most) return std::nullopt;
  return bytes_in(most);
}

}  // namespace cochat::tools
