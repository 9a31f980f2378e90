#include <cochat/json.hpp>

#include "tool_fixture.hpp"
#include "wire/chat/dialect.hpp"
#include "wire/messages/dialect.hpp"
#include "wire/responses/dialect.hpp"

namespace cochat::test::tool_image_test {

class ToolImages : public ToolLoop {
 protected:
  ToolImages() {
    const ContentPart image = ContentPart::image("png", "image/png");
    tools.emplace_back("shot", "", [image] { return ContentPart(image); });
    tools.emplace_back("plot", "", [image] { return std::vector{ContentPart::text("Up"), image}; });
    script_calls({"shot", "plot"});
    events = run(io, to_vector(loop()));
  }

  static boost::json::value body(const wire::Dialect& dialect, const ChatRequest& request) {
    return parse_json(dialect.encode(request, wire::RequestStyle(), wire::Operation::stream).body);
  }
  boost::json::value sent(const wire::Dialect& dialect) const {
    return body(dialect, backend->calls().back().request);
  }

  std::vector<ToolEvent> events;
};

TEST_F(ToolImages, FollowTheResultsInChatCompletions) {
  const boost::json::array messages = sent(wire::chat::dialect).at("messages").as_array();
  EXPECT_EQ(boost::json::array(messages.begin() + 2, messages.end()), parse_json(R"([
    {"role": "tool", "tool_call_id": "call_1_0",
     "content": "The result is attached to the next user message."},
    {"role": "tool", "tool_call_id": "call_1_1", "content": [{"type": "text", "text": "Up"}]},
    {"role": "user", "content": [
      {"type": "text", "text": "From the result of tool call call_1_0:"},
      {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}},
      {"type": "text", "text": "From the result of tool call call_1_1:"},
      {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}]}])"));
  const auto last = std::ranges::find_if(events.rbegin(), events.rend(), &ToolEvent::result);
  EXPECT_EQ(last->result()->content, "Up");
}

TEST_F(ToolImages, StandInTheResultsInTheOtherDialects) {
  EXPECT_EQ(sent(wire::responses::dialect).at_pointer("/input/3/output"), parse_json(R"([
    {"type": "input_image", "detail": "auto", "image_url": "data:image/png;base64,cG5n"}])"));
  EXPECT_EQ(sent(wire::messages::dialect).at_pointer("/messages/2/content/1/content"),
            parse_json(R"([{"type": "text", "text": "Up"}, {"type": "image",
              "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}}])"));
}

TEST_F(ToolImages, OfASavedRequestAreMovedOnlyByALoop) {
  const wire::Dialect* dialect = &wire::chat::dialect;
  const boost::json::value before = body(*dialect, *chat).at("messages");
  const boost::json::value saved = parse_json(to_json(*chat));
  *chat = request_from_json(saved);
  EXPECT_EQ(body(*dialect, *chat).at("messages"), saved.at("messages"));
  run(io, to_vector(loop()));
  EXPECT_EQ(sent(*dialect).at("messages"), before);
}

}  // namespace cochat::test::tool_image_test
