#pragma once

#include <boost/json/value.hpp>
#include <cochat/message.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cochat {

/// A function that the model may ask to call.
struct ToolDefinition {
  ToolDefinition() = default;
  /// Describes a function whose arguments have the JSON Schema `parameters`.
  ToolDefinition(std::string name, std::string description, boost::json::object parameters)
      : name(std::move(name)),
        description(std::move(description)),
        parameters(std::move(parameters)) {}

  std::string name;                               ///< What the model calls it by.
  std::string description;                        ///< When and how to use it.
  std::optional<boost::json::object> parameters;  ///< The JSON Schema of its arguments.
  std::optional<bool> strict;                     ///< Whether the server enforces the schema.

  /// Whether all members are equal. The order of a schema's members does not count.
  bool operator==(const ToolDefinition& other) const;
};

/// Whether the model must call a tool, and which.
struct ToolChoice {
  /// The kinds of choice. `automatic` is "auto" on the wire.
  enum Mode {
    automatic,  ///< The model decides.
    none,       ///< It must not call a tool.
    required,   ///< It must call at least one tool.
    named,      ///< It must call the function `name`.
  };

  /// Makes a choice that names no function.
  ToolChoice(Mode mode = automatic) : mode(mode) {}

  /// The model must call this function.
  static ToolChoice function(std::string name);

  Mode mode;         ///< The kind of choice.
  std::string name;  ///< The function, if `mode` is `named`.

  bool operator==(const ToolChoice&) const = default;
};

/// The form that the answer must take.
struct ResponseFormat {
  /// The kinds of form.
  enum Type {
    text,         ///< Any text.
    json_object,  ///< Any JSON object.
    json_schema,  ///< JSON that fits `schema`.
  };

  /// Makes a format that has no schema.
  ResponseFormat(Type type = text) : type(type) {}
  /// JSON that fits `schema`.
  ResponseFormat(std::string name, boost::json::object schema, bool strict = true)
      : type(json_schema), name(std::move(name)), schema(std::move(schema)), strict(strict) {}

  Type type;                   ///< The kind of form. The other members are for `json_schema`.
  std::string name;            ///< The schema's name.
  std::string description;     ///< What the answer is for.
  boost::json::object schema;  ///< The JSON Schema.
  std::optional<bool> strict;  ///< Whether the server enforces the schema.

  bool operator==(const ResponseFormat&) const = default;
};

/// What to ask. Members have OpenAI's names and meanings; unset and empty ones are not sent.
struct ChatRequest {
  ChatRequest() = default;
  /// A request for the client's model.
  explicit ChatRequest(std::vector<Message> messages) : messages(std::move(messages)) {}
  /// A request for this model.
  ChatRequest(std::string model, std::vector<Message> messages)
      : model(std::move(model)), messages(std::move(messages)) {}

  std::string model;                        ///< If it is empty, the client's is used.
  std::vector<Message> messages;            ///< The conversation so far.
  std::optional<double> temperature;        ///< Higher is more random.
  std::optional<double> top_p;              ///< Sample only from this much probability mass.
  std::optional<int> max_tokens;            ///< The token limit; see `TokenLimitName`.
  std::vector<std::string> stop;            ///< Texts that end the answer.
  std::optional<std::int64_t> seed;         ///< Makes sampling repeatable, where the server can.
  std::optional<int> n;                     ///< How many choices to generate.
  std::optional<double> presence_penalty;   ///< Discourages tokens that have appeared.
  std::optional<double> frequency_penalty;  ///< Discourages tokens by how often they have.
  std::map<int, double> logit_bias;         ///< Added to the logits, by token id.
  std::optional<bool> logprobs;             ///< Whether to report log probabilities.
  std::optional<int> top_logprobs;          ///< How many alternatives to report with each.
  std::vector<ToolDefinition> tools;        ///< Functions that the model may call.
  std::optional<ToolChoice> tool_choice;    ///< Whether it must call one.
  std::optional<bool> parallel_tool_calls;  ///< Whether it may call several in one turn.
  std::optional<ResponseFormat> response_format;  ///< The form of the answer.
  std::string reasoning_effort;                   ///< Such as "low", "medium" or "high".
  /// Any other members of the body. One with the name of a member above replaces it, but a list of
  /// `tools` is sent beside those above.
  boost::json::object extra;
  JsonSource source;  ///< The JSON that it was read from, if any.

  bool operator==(const ChatRequest&) const = default;
};

}  // namespace cochat
