#pragma once

#include <cochat/batch_file.hpp>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/flags.hpp"
#include "cli/table/row_readers.hpp"

namespace cochat::cli {

/// The flags that say which rows a batch runs, and what it sends of each.
struct RowFlags {
  static constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

  /// `this` must not move afterwards.
  void add_to(CLI::App& command);
  /// If not, each row is a request as it stands.
  bool is_table() const { return prompt || messages; }

  std::string path;
  std::optional<std::string> prompt;
  std::optional<std::string> messages;
  std::optional<std::string> id;
  std::size_t limit = all;
  std::size_t shard = 0;  ///< From 0.
  std::size_t shards = 1;
};

/// Makes a request of each chosen row of a batch's input.
class RowRequests final : public BatchInput {
 public:
  /// With `is_copied`, later changes to the file are not seen. Throws a `UsageError`.
  RowRequests(RowFlags flags, const RequestFlags& request, bool is_copied);

  std::string name() const override { return file_.name(); }
  void rewind() override;
  std::optional<boost::json::value> next() override;
  std::size_t line() const override { return rows_->line(); }
  bool is_partial() const override;
  /// Release d5b40ba parsed a row's numbers, let stray quotes join rows, and sent a totals row.
  void list_changes(const OnChange& on_change) override;

  /// In place of `next()`, the row itself.
  std::optional<Row> next_row();
  /// The `custom_id` of the row that was just read.
  std::string id_of(const Row& row) const;
  /// What is odd about the rows that were read.
  std::vector<std::string> warnings() const;

 private:
  /// What `warnings()` tells of the requests that were made.
  struct Oddities {
    Row unknown_members;
    std::string empty_cell;
    std::size_t answered_line = 0;
  };

  /// Returns what `on_change` does.
  bool list_change(const FormerRow& former, std::size_t former_number, std::size_t number,
                   const OnChange& on_change);
  Row request_of(const Row& row);
  void check_columns(const Row& row);
  Row request_from_table(const Row& row);
  Row request_as_written(Row row);

  RowFlags flags_;
  std::string system_;  // A template only for a table.
  ColumnNames wanted_;
  TextFile file_;
  std::unique_ptr<RowReader> rows_;
  std::size_t count_ = 0;

  Oddities odd_;
  std::size_t first_altered_line_ = 0;  // Its kept answer is to a prompt with altered numbers.
};

}  // namespace cochat::cli
