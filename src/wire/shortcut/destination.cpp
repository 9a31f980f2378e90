#include "wire/shortcut/destination.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/json_access.hpp"
#include "values/chunk_access.hpp"
#include "values/members.hpp"
#include "values/usage_report.hpp"

namespace cochat::wire {
namespace {

using detail::ChunkAccess;
using Field = Destination::Field;
using Path = std::span<const std::uint16_t>;

/// The path of a token is its position and then 0, or 1 and more for those that it was preferred
/// to.
constexpr std::size_t token_path_size = 2;

class DestinationFinder {
 public:
  explicit DestinationFinder(const json::value& wanted) : wanted_(&wanted) {}

  std::vector<Destination> find_in(const DecodedEvent& decoded) && {
    check(Field::piece, decoded.piece.view());
    check(Field::owner, decoded.owner);
    each(decoded.indexes.size(), [&](std::size_t i) { check(Field::index, decoded.indexes[i]); });
    const ChatChunk& chunk = decoded.chunk;
    check(Field::id, chunk.id());
    check(Field::model, chunk.model());
    check(Field::created, chunk.created());
    search(Field::chunk_extra, chunk.extra());
    if (const std::optional<Usage>& usage = chunk.usage()) {
      each(values::usage_counts.size(),
           [&](std::size_t i) { check(Field::usage_count, (*usage).*values::usage_counts[i]); });
      search(Field::usage_extra, usage->extra);
    }
    for (const ChoiceDelta& choice : chunk.choices()) search(choice);
    return std::move(found_);
  }

 private:
  template <class Visit>
  void each(std::size_t count, const Visit& visit) {
    for (std::size_t i = 0; i < count; ++i) {
      path_.push_back(static_cast<std::uint16_t>(i));
      visit(i);
      path_.pop_back();
    }
  }

  void note_if(bool is_wanted, Field field) {
    if (is_wanted) found_.push_back({field, path_});
  }
  void check(Field field, std::string_view text) {
    note_if(wanted_->is_string() && text_of(wanted_) == text, field);
  }
  void check(Field field, std::optional<std::int64_t> count) {
    note_if(wanted_->is_int64() && wanted_->get_int64() == count, field);
  }

  void search(const ChoiceDelta& choice) {
    check(Field::content, choice.content());
    check(Field::reasoning, choice.reasoning());
    search(Field::choice_extra, choice.extra());
    search(Field::message_extra, choice.message_extra());
    if (const auto place = values::place_of_only_piece(choice.message_extra())) {
      const auto step = static_cast<std::uint16_t>(*place);
      std::ranges::replace(found_, Destination{Field::message_extra, {0, 0, step}},
                           Destination{Field::mirror, {step}});
    }
    const std::vector<TokenLogprob>& tokens = choice.logprobs().content;
    each(tokens.size(), [&](std::size_t i) {
      each(1 + tokens[i].top.size(),
           [&](std::size_t k) { search(k == 0 ? tokens[i] : tokens[i].top[k - 1]); });
    });
  }

  void search(const TokenLogprob& token) {
    check(Field::token, token.token);
    note_if(number_of(wanted_) == token.logprob, Field::logprob);
    note_if(*wanted_ == json::array(token.bytes.begin(), token.bytes.end()), Field::bytes);
    search(Field::token_extra, token.extra);
  }

  void search(Field field, const json::object& members) {
    each(members.size(), [&](std::size_t i) { search(field, members.begin()[i].value()); });
  }

  void search(Field field, const json::value& value) {
    note_if(value == *wanted_, field);
    if (value.is_object()) search(field, value.get_object());
    const std::span<const json::value> items = items_of(&value);
    each(items.size(), [&](std::size_t i) { search(field, items[i]); });
  }

  const json::value* wanted_;
  std::vector<std::uint16_t> path_;
  std::vector<Destination> found_;
};

json::value& value_at(json::object& members, Path path) {
  json::value* value = &members.begin()[path.front()].value();
  for (const std::uint16_t step : path.subspan(1)) {
    value =
        value->is_array() ? &value->get_array()[step] : &value->get_object().begin()[step].value();
  }
  return *value;
}

/// `counts` are known to be valid.
template <class List>
void assign_counts(List& list, std::string_view counts) {
  list.clear();
  std::int64_t count = 0;
  const auto add = [&] {
    list.push_back(static_cast<typename List::value_type>(std::exchange(count, 0)));
  };
  for (const char c : counts) {
    if (c >= '0') {
      count = count * 10 + (c - '0');
    } else if (c == ',') {
      add();
    }
  }
  add();
}

void assign(json::value& held, const ScalarValue& value) {
  if (value.type == Scalar::Type::string) {
    held.get_string().assign(value.data, value.size);
  } else if (value.type == Scalar::Type::counts) {
    assign_counts(held.get_array(), value.spelling());
  } else if (value.type == Scalar::Type::number) {
    held = value.real;
  } else {
    held = value.integer;
  }
}

void put_in_token(const ScalarValue& value, const Destination& destination, ChoiceDelta& choice) {
  const Path path = destination.path;
  TokenLogprob& chosen = ChunkAccess::logprobs(choice).content[path[0]];
  TokenLogprob& token = path[1] == 0 ? chosen : chosen.top[path[1] - 1];
  if (destination.field == Field::token) {
    token.token.clear();
    token.token += value.text();
  } else if (destination.field == Field::logprob) {
    token.logprob =
        value.type == Scalar::Type::number ? value.real : static_cast<double>(value.integer);
  } else if (destination.field == Field::bytes) {
    assign_counts(token.bytes, value.spelling());
  } else {
    assign(value_at(token.extra, path.subspan(token_path_size)), value);
  }
}

}  // namespace

std::vector<Destination> destinations_of(const json::value& wanted, const DecodedEvent& decoded) {
  return DestinationFinder(wanted).find_in(decoded);
}

void put(const ScalarValue& value, const Destination& destination, DecodedEvent& decoded) {
  ChatChunk& chunk = decoded.chunk;
  const auto choice = [&]() -> ChoiceDelta& { return chunk.edit_choices().front(); };
  switch (destination.field) {
    case Field::piece:
      return decoded.piece.assign(value.text());
    case Field::owner:
      decoded.owner = value.text();
      return;
    case Field::index:
      decoded.indexes[destination.path[0]] = value.integer;
      return;
    case Field::id:
      return void(chunk.set_id(value.text()));
    case Field::model:
      return void(chunk.set_model(value.text()));
    case Field::created:
      return void(chunk.set_created(value.integer));
    case Field::content:
      return void(choice().set_content(value.text()));
    case Field::reasoning:
      return void(choice().set_reasoning(value.text()));
    case Field::usage_count:
      ChunkAccess::usage(chunk).*values::usage_counts[destination.path[0]] = value.integer;
      return;
    case Field::chunk_extra:
      return assign(value_at(ChunkAccess::extra(chunk), destination.path), value);
    case Field::usage_extra:
      return assign(value_at(ChunkAccess::usage(chunk).extra, destination.path), value);
    case Field::choice_extra:
      return assign(value_at(ChunkAccess::extra(choice()), destination.path), value);
    case Field::message_extra:
      return assign(value_at(ChunkAccess::message_extra(choice()), destination.path), value);
    case Field::mirror:
      return ChunkAccess::set_mirror(choice(), destination.path[0], value.text());
    case Field::token:
    case Field::logprob:
    case Field::bytes:
    case Field::token_extra:
      return put_in_token(value, destination, choice());
  }
}

}  // namespace cochat::wire
