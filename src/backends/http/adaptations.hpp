#pragma once

#include <atomic>
#include <cochat/error.hpp>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "backends/http/lower_limit.hpp"
#include "wire/dialect.hpp"

namespace cochat::backends {

using wire::Adaptations;

/// What a server has said of a request.
struct Refusal {
  /// `limit` is the token limit that `request` had, if cochat may lower it.
  Refusal(const Error& error, std::string_view request, std::optional<std::int64_t> limit = {});

  std::string words;                ///< Its message, param and code, in lower case.
  bool is_about_form;               ///< By its status and kind.
  std::optional<LowerLimit> lower;  ///< If it refuses that limit.
};

/// One row of the table of refusals.
struct AdaptRule {
  std::string_view subject;  ///< A call adapts once for each.
  bool (*is_asked_by)(const Refusal& refusal);
  void (*apply)(Adaptations& changes, const Refusal& refusal);
  std::string_view change;   ///< For people: the request is sent again so.
  bool is_for_model = true;  ///< Or for this request only, so that it is not remembered.
  bool is_for_any_status = false;
};

/// The rows that `refusal` may ask for. Which one it means shows in what they would change.
std::vector<const AdaptRule*> rules_for(const Refusal& refusal);

/// Whether it says that a request for embeddings has too many texts.
bool asks_for_smaller_batch(const Refusal& refusal);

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
