#pragma once

#include <cochat/batch_file.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "stages/line_file.hpp"

namespace cochat::stages {

/// Knows, for each request of a batch's input, where its result stands in the output, and is the
/// only writer of that file. It keeps no text, so a request costs the same whatever its size.
class BatchLedger {
 public:
  enum class State : std::uint8_t { missing, failed, succeeded };

  struct Entry {
    std::uint64_t request_hash = 0;
    std::uint64_t result_offset = 0;
    std::uint32_t result_size = 0;
    State state = State::missing;
  };

  /// Does, and throws, what `BatchFile`'s constructor says.
  BatchLedger(const OpenFile& input, const std::string& output, const RequestDefaults& defaults);

  const std::deque<Entry>& entries() const { return entries_; }
  std::size_t succeeded() const { return succeeded_; }
  void append(const BatchResult& result, std::string_view custom_id);
  /// Replaces the output with one that has each request's last result, in input order.
  void put_in_order();

 private:
  /// 128 bits stand for a `custom_id`.
  using IdKey = std::pair<std::uint64_t, std::size_t>;
  struct IdKeyHash {
    std::size_t operator()(const IdKey& key) const noexcept { return key.second; }
  };
  struct Place {
    std::uint32_t index;
    std::uint32_t line_number;
  };
  using Places = std::unordered_map<IdKey, Place, IdKeyHash>;

  static IdKey key_of(std::string_view custom_id);
  Places read_input(const OpenFile& input, const RequestDefaults& defaults);
  void open_output(const std::string& path);
  void read_output(const Places& places);
  void record(std::size_t index, bool succeeded, std::uint64_t offset, std::size_t size);

  std::deque<Entry> entries_;
  std::size_t succeeded_ = 0;
  std::optional<OpenFile> output_;
};

}  // namespace cochat::stages
