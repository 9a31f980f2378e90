#include "wire/toy/dialect.hpp"

#include <cochat/json.hpp>

#include "base/json_access.hpp"
#include "wire/request/settings.hpp"
#include "wire/turn/turn_decoder.hpp"

namespace cochat::wire::toy {
namespace {

constexpr Provider provider{"https://toy.invalid", "TOY_BASE_URL", "TOY_API_KEY"};

constexpr std::array rules{TranslationRule{TranslationRule::member, "seed", Treatment::keep}};

EncodedRequest encode_request(ChatRequest& request, const RequestStyle&, Operation) {
  json::object body;
  set_if(body, "dice", request.seed);
  for (const Message& message : request.messages) {
    array_in(body["lines"]).emplace_back(message.content);
  }
  add_extra(body, std::move(request.extra));
  return {to_json(body), {}};
}

/// Reads the events "toy.word" and "toy.end".
class EventDecoder final : public TurnDecoder {
 public:
  EventDecoder(const Limits& limits, const Expectation& expected)
      : TurnDecoder(dialect, limits, expected) {}

 private:
  bool read(const TypedEvent& event) override {
    turn().add_content(text_of(member(event.value, "word")));
    if (event.type == "toy.end") turn().finish("stop");
    return event.type == "toy.end";
  }

  bool read_whole(const JsonNode& body) override { return read({"toy.end", &body, nullptr}); }
};

std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected) {
  return std::make_unique<EventDecoder>(limits, expected);
}

}  // namespace

constinit const Dialect dialect{
    .api = Api::toy,
    .name = "toy",
    .provider = &provider,
    .paths = {.stream = "/{model}:say?as=events", .complete = "/{model}:say"},
    .key_header = "toy-key",
    .event_prefixes = {"toy."},
    .rules = rules,
    .encode_request = encode_request,
    .make_decoder = make_decoder,
};

}  // namespace cochat::wire::toy
