#include "batch/earlier_results.hpp"

#include <algorithm>
#include <utility>

#include "base/hash.hpp"

namespace cochat::batching {
namespace {

// Only the hash tells a result's limit, so each is tried. An output has few different ones, and
// these bounds keep it quick to refuse one of other requests.
constexpr std::int64_t highest_limit = 1 << 20;
constexpr int most_searches = 64;

}  // namespace

void EarlierResults::add(const ResultLine& result) {
  Earlier& added = results_.emplace(stable_hash(result.custom_id), Earlier())->second;
  added.hash = result.request_hash;
  added.succeeded = result.succeeded;
}

void EarlierResults::find_heirs(BatchInput& input, const RequestDefaults& defaults) {
  searches_left_ = most_searches;
  input.rewind();
  while (const std::optional<RequestLine> request = next_request(input, defaults)) {
    claim(request->custom_id, *request, *request);
  }
  searches_left_ = most_searches;
  input.list_changes([&](boost::json::value old_json, boost::json::value new_json) {
    const RequestLine before = read_request_line(std::move(old_json), 0, defaults);
    const RequestLine now = read_request_line(std::move(new_json), 0, defaults);
    const bool had_old_id = claim(before.custom_id, before, now);
    const bool had_new_id = claim(now.custom_id, before, now);  // An earlier rerun renamed it.
    return (had_old_id || had_new_id) && before.hash != now.hash;
  });
}

bool EarlierResults::claim(const std::string& custom_id, const RequestLine& request,
                           const RequestLine& heir) {
  bool has_answer = false;
  for (auto [each, end] = results_.equal_range(stable_hash(custom_id)); each != end; ++each) {
    Earlier& result = each->second;
    if (!result.heir_id.empty()) continue;
    if (result.hash != request.hash && !has_lower_limit(request, result.hash)) continue;
    result.had_lower_limit = result.hash != request.hash;
    result.heir_hash = heir.hash;
    result.heir_id = heir.custom_id;
    has_answer = has_answer || result.succeeded;
  }
  return has_answer;
}

bool EarlierResults::has_lower_limit(const RequestLine& request, std::uint64_t hash) {
  const OtherLimits others(request, hash);
  for (const std::int64_t limit : limits_) {
    if (others.has_hash_with(limit)) return limit < others.own();
  }
  if (searches_left_ == 0) return false;
  --searches_left_;
  for (std::int64_t limit = 1; limit < std::min(others.own(), highest_limit); ++limit) {
    if (!others.has_hash_with(limit)) continue;
    limits_.insert(limit);
    return true;
  }
  return false;
}

bool EarlierResults::hand_on(ResultLine& result) const {
  for (auto [each, end] = results_.equal_range(stable_hash(result.custom_id)); each != end;
       ++each) {
    const Earlier& earlier = each->second;
    if (earlier.hash != result.request_hash || earlier.heir_id.empty()) continue;
    result.custom_id = earlier.heir_id;
    result.request_hash = earlier.heir_hash;
    if (earlier.had_lower_limit && result.is_cut_off) result.succeeded = false;
    return true;
  }
  return false;
}

}  // namespace cochat::batching
