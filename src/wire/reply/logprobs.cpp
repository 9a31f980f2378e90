#include "wire/reply/logprobs.hpp"

#include <limits>

#include "base/json_access.hpp"
#include "base/json_writer.hpp"

namespace cochat::wire {
namespace {

void append_token(std::string& out, const TokenLogprob& token, bool is_alternative) {
  JsonWriter object(out, &token.extra);
  object.add("token", token.token);
  object.add("logprob", token.logprob);
  object.add_array("bytes", token.bytes, append_json<int>);
  if (token.bytes.empty()) object.add("bytes", nullptr);
  if ((!is_alternative || !token.top.empty()) && object.key("top_logprobs")) {
    append_json_array(out, token.top, [](std::string& to, const TokenLogprob& alternative) {
      append_token(to, alternative, true);
    });
  }
  object.close();
}

}  // namespace

std::vector<TokenLogprob> decode_token_logprobs(const JsonNode* list) {
  std::vector<TokenLogprob> tokens;
  for (const JsonNode& item : items_of(list)) {
    if (!item.is_object()) continue;
    TokenLogprob& token = tokens.emplace_back(
        std::string(text_of(member(&item, "token"))),
        number_of(member(&item, "logprob")).value_or(std::numeric_limits<double>::quiet_NaN()));
    for (const JsonNode& byte : items_of(member(&item, "bytes"))) {
      token.bytes.push_back(static_cast<std::uint8_t>(integer_of(&byte).value_or(0)));
    }
    token.top = decode_token_logprobs(member(&item, "top_logprobs"));
    token.extra = other_members(item, {"token", "logprob", "bytes", "top_logprobs"});
  }
  return tokens;
}

void append_logprob(std::string& out, const TokenLogprob& token) {
  append_token(out, token, false);
}

}  // namespace cochat::wire
