#pragma once

#include <cochat/batch_file.hpp>
#include <cstdint>
#include <set>
#include <string>
#include <unordered_map>

#include "batch/request_line.hpp"
#include "batch/result_line.hpp"

namespace cochat::batching {

/// The results in an output whose id and hash are those of no request. It finds the request that
/// inherits each: the same with a higher token limit, or what the input has changed it into.
///
/// A line keeps the hash of what was really sent, so every run finds these again. That lets the
/// user lower a limit that the server has refused.
class EarlierResults {
 public:
  void add(const ResultLine& result);
  bool empty() const { return results_.empty(); }
  /// Reads all of `input`, which has no bad line.
  void find_heirs(BatchInput& input, const RequestDefaults& defaults);
  /// If `result` has an heir, makes it a result of that request, and returns true. One that was cut
  /// off by a lower limit becomes a failure.
  bool hand_on(ResultLine& result) const;

 private:
  struct Earlier {
    std::uint64_t hash = 0;
    bool succeeded = false;
    bool had_lower_limit = false;
    std::uint64_t heir_hash = 0;
    std::string heir_id;  ///< Empty if it has no heir.
  };

  /// Gives `heir` the results of `request` that have this id. Returns whether one succeeded.
  bool claim(const std::string& custom_id, const RequestLine& request, const RequestLine& heir);
  bool has_lower_limit(const RequestLine& request, std::uint64_t hash);

  std::unordered_multimap<std::uint64_t, Earlier> results_;  // By the hash of their id.
  std::set<std::int64_t> limits_{0};  // Those that results were found to have.
  int searches_left_ = 0;
};

}  // namespace cochat::batching
