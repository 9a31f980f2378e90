#include <array>
#include <cochat/output_error.hpp>
#include <cochat/tool_loop.hpp>
#include <optional>
#include <utility>

#include "base/errors.hpp"
#include "values/finish_reasons.hpp"

namespace cochat {

std::string_view to_string(LoopEnd::Reason reason) noexcept {
  constexpr std::array<std::string_view, 5> names{"answered", "empty", "cut_off", "refused",
                                                  "pending"};
  return names[static_cast<std::size_t>(reason) % names.size()];
}

std::string LoopEnd::text() const try {
  if (reason == answered) return std::string(last.text());
  if (reason == pending) throw OutputError(OutputError::missing, "a call waits for approval");
  values::check_ending(last);
  throw OutputError(OutputError::missing, "the model's reply was empty");
} catch (const OutputError& error) {
  throw OutputError(error, last);
}

asio::awaitable<LoopEnd> collect(async_generator<ToolEvent> events) {
  std::optional<LoopEnd> end;
  COCHAT_FOR_CO_AWAIT(const ToolEvent& event, events) {
    if (event.end() != nullptr) end = *event.end();
  }
  if (!end) throw truncated_error("the events stopped before the end of their loop");
  co_return std::move(*end);
}

asio::awaitable<LoopEnd> detail::run_with_format(Client client, std::shared_ptr<ChatRequest> chat,
                                                 std::vector<Tool> tools, ToolLoopOptions options,
                                                 ResponseFormat format) {
  if (!chat) throw request_error("the tool loop's chat is null");
  std::optional<ResponseFormat> own = std::exchange(chat->response_format, std::move(format));
  const auto put_back = [&own](ChatRequest* into) { into->response_format = std::move(own); };
  const std::unique_ptr<ChatRequest, decltype(put_back)> lent(chat.get(), put_back);
  co_return co_await collect(
      run_tools(std::move(client), chat, std::move(tools), std::move(options)));
}

}  // namespace cochat
