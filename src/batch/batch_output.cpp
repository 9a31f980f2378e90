#include "batch/batch_output.hpp"

#include <cochat/json.hpp>
#include <filesystem>
#include <functional>
#include <system_error>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "batch/line_reader.hpp"
#include "batch/output_rewrite.hpp"
#include "batch/request_line.hpp"
#include "platform/path.hpp"

namespace cochat::batching {
namespace {

constexpr std::size_t max_reported_lines = 5;

[[noreturn]] void refuse_output(const OpenFile& output, const std::string& why) {
  throw request_error(output.path() + ": " + why +
                      "; name another output file, or remove this one");
}

}  // namespace

BatchOutput::BatchOutput(BatchInput& input, const std::string& output,
                         const RequestDefaults& defaults) {
  read_input(input, defaults);
  open_file(output);
  resume(input, defaults);
  keep_spares();
}

BatchOutput::IdKey BatchOutput::key_of(std::string_view custom_id) {
  return {stable_hash(custom_id), std::hash<std::string_view>()(custom_id)};
}

void BatchOutput::read_input(BatchInput& input, const RequestDefaults& defaults) {
  std::string problems;
  std::size_t bad_lines = 0;
  const auto note = [&](const std::string& problem) {
    if (++bad_lines <= max_reported_lines) problems += (bad_lines > 1 ? "; " : "") + problem;
  };
  input.rewind();
  while (true) {
    try {
      const std::optional<RequestLine> parsed = next_request(input, defaults);
      if (!parsed) break;
      const IdOwner owner{static_cast<std::uint32_t>(entries_.size()),
                          static_cast<std::uint32_t>(input.line())};
      const auto [first, is_new] = ids_.emplace(key_of(parsed->custom_id), owner);
      if (!is_new) {
        note("line " + std::to_string(input.line()) + ": custom_id " +
             to_json(json::value(parsed->custom_id)) + " is also that of line " +
             std::to_string(first->second.line_number));
      }
      entries_.push_back({.request_hash = parsed->hash});
    } catch (const Error& error) {
      note(error.what());
    }
  }
  if (bad_lines > max_reported_lines) {
    problems += "; " + std::to_string(bad_lines) + " bad lines in all";
  }
  if (bad_lines > 0) throw request_error(input.name() + ": " + problems);
  size_ = entries_.size();
}

void BatchOutput::open_file(const std::string& path) {
  file_.emplace(path, Opening::append);
  path_ = path_text(full_path(path_of(path)));
  if (!file_->is_regular()) {
    throw request_error(path + ": the output must be a regular file");
  }
  if (!file_->try_lock()) {
    throw request_error(path + ": another batch is writing to it");
  }
}

std::optional<std::uint64_t> BatchOutput::read_results(
    const std::function<void(ResultLine&, std::size_t)>& visit) const {
  LineReader lines(*file_);
  while (const std::optional<FileLine> line = lines.next()) {
    if (!line->is_ended && is_torn_result_line(line->text)) return line->offset;
    ResultLine result;
    try {
      result = parse_result_line(line->text);
    } catch (const Error& error) {
      refuse_output(*file_, "line " + std::to_string(line->number) + " " + error.what());
    }
    visit(result, line->number);
  }
  return std::nullopt;
}

void BatchOutput::resume(BatchInput& input, const RequestDefaults& defaults) {
  bool has_match = false;
  const std::optional<std::uint64_t> torn_at = read_results([&](ResultLine& result, std::size_t) {
    const std::optional<std::size_t> index = index_of(result);
    index ? record(*index, result.succeeded) : earlier_.add(result);
    has_match = has_match || index;
  });
  if (!earlier_.empty()) {
    earlier_.find_heirs(input, defaults);
    place_unmatched(input.is_partial(), has_match);
  }
  if (torn_at) file_->check(platform::cut_file(file_->handle(), *torn_at), "mend");
  file_->end_line();
}

void BatchOutput::place_unmatched(bool keeps_other_answers, bool has_match) {
  const auto refuse = [this](std::size_t line) {
    refuse_output(*file_,
                  "line " + std::to_string(line) +
                      " is the result of another request: the input, model or extra body differs, "
                      "or the token limit was lowered or removed");
  };
  std::optional<std::size_t> first_mismatch;
  read_results([&](ResultLine& result, std::size_t line) {
    if (earlier_.hand_on(result)) has_match = true;
    if (const std::optional<std::size_t> index = index_of(result))
      return record(*index, result.succeeded);
    const bool is_kept = keeps_other_answers && result.has_answer && keep_other(result);
    // A request that failed may have been corrected since, and no answer is lost with its line.
    if (result.succeeded && !is_kept) refuse(line);
    if (!first_mismatch) first_mismatch = line;
  });
  if (!has_match && first_mismatch) refuse(*first_mismatch);
}

bool BatchOutput::keep_other(const ResultLine& answer) {
  const IdOwner owner{static_cast<std::uint32_t>(entries_.size()), 0};
  const std::size_t index = ids_.emplace(key_of(answer.custom_id), owner).first->second.index;
  if (index == entries_.size()) entries_.emplace_back();
  if (index < size_ || entries_[index].state == State::succeeded) return false;
  entries_[index].request_hash = answer.request_hash;
  record(index, answer.succeeded);
  return true;
}

std::optional<std::size_t> BatchOutput::index_of(const ResultLine& result) const {
  const auto owner = ids_.find(key_of(result.custom_id));
  if (owner == ids_.end()) return std::nullopt;
  const std::size_t index = owner->second.index;
  return entries_[index].request_hash == result.request_hash ? std::optional(index) : std::nullopt;
}

void BatchOutput::record(std::size_t index, bool succeeded) {
  Entry& entry = entries_[index];
  if (entry.state == State::succeeded) return;
  entry.state = succeeded ? State::succeeded : State::failed;
  if (succeeded && index < size_) ++succeeded_;
}

void BatchOutput::append(const BatchResult& result, std::string_view custom_id) {
  const std::string line =
      format_result_line(result, custom_id, entries_[result.index()].request_hash) + '\n';
  file_->end_line();  // Someone may have cut the file anywhere.
  const std::uint64_t offset = file_->size();
  try {
    file_->write(line);
  } catch (const std::system_error&) {
    platform::cut_file(file_->handle(), offset);  // If this fails too, the next run mends the line.
    throw;
  }
  record(result.index(), result.error() == nullptr);
  if (!file_->is_at(path_)) rewrite();
}

void BatchOutput::keep_spares() {
  while (spares_.size() < OutputRewrite::descriptors) {
    spares_.emplace_back(platform::duplicate(file_->handle()), file_->path());
  }
}

void BatchOutput::rewrite() {
  spares_.clear();
  {
    OutputRewrite rewrite(*file_, path_, entries_.size(), [this](ResultLine& line) {
      earlier_.hand_on(line);
      return index_of(line);
    });
    file_ = rewrite.replace();
    foreign_lines_ += rewrite.foreign_lines();
    succeeded_ = 0;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const std::optional<bool> succeeded = rewrite.has_succeeded(i);
      const State before = std::exchange(entries_[i].state, State::missing);
      if (succeeded) record(i, *succeeded);
      if (before == State::succeeded && entries_[i].state != before) ++lost_answers_;
    }
  }
  keep_spares();
}

std::string BatchOutput::put_in_order() {
  rewrite();
  std::string news;
  if (const std::size_t lost = std::exchange(lost_answers_, 0)) {
    news += "; answers that were taken out of it: " + std::to_string(lost);
  }
  if (const std::size_t foreign = std::exchange(foreign_lines_, 0)) {
    news += "; other lines, now in " + OutputRewrite::aside_path(path_) + ": " +
            std::to_string(foreign);
  }
  return news.empty() ? "" : file_->path() + " was changed during the batch" + news;
}

}  // namespace cochat::batching
