#pragma once

#include <atomic>
#include <cochat/error.hpp>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "wire/dialect.hpp"

namespace cochat::backends {

/// How the requests for one model differ in spelling from what the client would send.
struct Adaptations {
  std::string_view token_limit_member;  ///< Empty: as it is.
  bool omits_stream_options = false;
  bool omits_summary = false;
  bool omits_cache_marks = false;
  bool replaces_call_ids = false;
  bool asks_for_whole = false;
  bool moves_to_responses = false;  ///< Each request that loses nothing by it.
  wire::ReasoningDemand reasoning = wire::ReasoningDemand::unknown;

  bool operator==(const Adaptations&) const = default;
};

/// `style` with the changes that concern it.
wire::RequestStyle adapted(wire::RequestStyle style, const Adaptations& changes);

/// One row of the table of refusals.
struct AdaptRule {
  std::string_view subject;  ///< A call adapts once for each.
  bool (*is_asked_by)(std::string_view words);
  void (*apply)(Adaptations& changes);
  std::string_view change;   ///< For people: the request is sent again so.
  bool is_for_model = true;  ///< Or for this request only, so that it is not remembered.
};

/// The rows that the `refusal` of `request` may ask for. Which one it means shows in what they
/// would change.
std::vector<const AdaptRule*> rules_for(const Error& refusal, std::string_view request);

/// The adaptations that a server has lately accepted. Each holds for one model and one account,
/// since a server may refuse to one key what it allows another. Thread-safe.
class AdaptationMemory {
 public:
  Adaptations recall(std::uint64_t account, std::string_view model) const;
  void remember(std::uint64_t account, std::string_view model, const Adaptations& changes);

 private:
  struct Entry {
    std::uint64_t account;
    std::string model;
    Adaptations changes;
  };

  std::deque<Entry>::const_iterator find(std::uint64_t account, std::string_view model) const;

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  std::atomic<bool> is_empty_ = true;  // Most servers refuse nothing, and their calls take no lock.
};

}  // namespace cochat::backends
