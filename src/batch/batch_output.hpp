#pragma once

#include <cochat/batch_file.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/open_file.hpp"
#include "batch/earlier_results.hpp"
#include "batch/result_line.hpp"

namespace cochat::batching {

/// Knows, for each request of a batch's input, whether the output has its result, and writes that
/// file. It keeps no text, so a request costs the same whatever its size.
class BatchOutput {
 public:
  enum class State : std::uint8_t { missing, failed, succeeded };

  struct Entry {
    std::uint64_t request_hash = 0;
    State state = State::missing;
  };

  /// Does, and throws, what `BatchFile`'s constructor says.
  BatchOutput(BatchInput& input, const std::string& output, const RequestDefaults& defaults);

  /// How many requests the input has.
  std::size_t size() const { return size_; }
  const Entry& entry(std::size_t index) const { return entries_[index]; }
  std::size_t succeeded() const { return succeeded_; }
  /// If the output was removed or replaced meanwhile, this brings all results to its path again.
  void append(const BatchResult& result, std::string_view custom_id);
  /// Replaces the output with one that has each request's best result, in input order. Returns
  /// what to tell the user if someone else took answers out or put other lines in, or nothing.
  std::string put_in_order();

 private:
  /// 128 bits stand for a `custom_id`.
  using IdKey = std::pair<std::uint64_t, std::size_t>;
  struct IdKeyHash {
    std::size_t operator()(const IdKey& key) const noexcept { return key.second; }
  };
  struct IdOwner {
    std::uint32_t index;
    std::uint32_t line_number;
  };

  static IdKey key_of(std::string_view custom_id);
  void read_input(BatchInput& input, const RequestDefaults& defaults);
  void open_file(const std::string& path);
  /// Calls `visit` with each result and the number of its line. Returns where a torn line starts.
  std::optional<std::uint64_t> read_results(
      const std::function<void(ResultLine&, std::size_t)>& visit) const;
  void resume(BatchInput& input, const RequestDefaults& defaults);
  void place_unmatched(bool keeps_other_answers, bool has_match);
  /// Makes room in the output for an answer that no request asks for, unless its id is taken.
  bool keep_other(const ResultLine& answer);
  /// The index of the request that `result` belongs to, if any.
  std::optional<std::size_t> index_of(const ResultLine& result) const;
  void record(std::size_t index, bool succeeded);
  void rewrite();
  void keep_spares();

  std::deque<Entry> entries_;  // Those of the input, and then the other answers that are kept.
  std::size_t size_ = 0;
  std::pmr::unsynchronized_pool_resource pool_;  // malloc would add half to each id.
  std::pmr::unordered_map<IdKey, IdOwner, IdKeyHash> ids_{&pool_};
  EarlierResults earlier_;
  std::size_t succeeded_ = 0;
  std::optional<OpenFile> file_;
  std::string path_;  // Absolute.
  // For a rewrite, since connections may take all other descriptors.
  std::vector<OpenFile> spares_;
  std::size_t lost_answers_ = 0;
  std::size_t foreign_lines_ = 0;
};

}  // namespace cochat::batching
