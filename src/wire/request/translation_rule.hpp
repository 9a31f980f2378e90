#pragma once

#include <cochat/request.hpp>
#include <optional>
#include <span>
#include <string_view>

namespace cochat::wire {

class Translation;

/// What becomes of something that a request has, and the dialect that sends it may lack.
enum class Treatment {
  keep,         ///< It goes on as it is.
  translated,   ///< The rule's function has put it in the target's terms.
  leave_out,    ///< The request means the same without it. Its name is reported.
  optional,     ///< A tool that is left out if the caller has tools of its own, and else refused.
  refuse,       ///< By name, unless `drop_unsupported` has that name.
  needed,       ///< A tool that the caller runs. It is refused, whatever is to be dropped.
  look_inside,  ///< Each of its members is looked up, and none can be kept.
};

/// A row in the table of translation.
struct TranslationRule {
  /// What a name is the name of.
  enum Subject {
    /// Of the body, or as "message.NAME", "assistant.NAME" or "tool_result.NAME" of a message.
    member,
    format,  ///< The type of a `ResponseFormat`.
    tool,    ///< A tool that is no function, or a call of one.
    part,    ///< A part of a message.
    item,    ///< An item of an assistant's turn that is neither text, reasoning nor a call.
  };

  Subject subject;
  /// With spaces between them. A "*" stands for all that is before or after a name's first dot.
  std::string_view names;
  Treatment treatment;
  std::optional<Api> from = {};  ///< The only dialect whose terms it is about.
  /// May put `value` into the request in the target's terms, and decides in place of `treatment`.
  /// The value of a member that cochat models is null.
  Treatment (*translate)(const boost::json::value& value, Translation& translation) = nullptr;
};

/// The rules for any target, which come after its own. The first that fits counts.
std::span<const TranslationRule> common_rules();

}  // namespace cochat::wire
