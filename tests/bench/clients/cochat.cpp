// cochat through its public loop, with its default timeouts and limits.
//
// --accumulate also gives each chunk to an Accumulator, --http1 turns HTTP/2 off, and
// --three-choices asks for three and reads the first.

#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <exception>
#include <memory>
#include <string_view>
#include <utility>

#include "answer.hpp"
#include "job.hpp"

namespace asio = boost::asio;

namespace {

cochat::async_generator<cochat::ChatChunk> ask(const cochat::Client& client, const bench::Job& job,
                                               int choices) {
  cochat::ChatRequest request(job.model, {cochat::Message::user("hi")});
  if (job.image_bytes > 0)
    request.messages[0] = cochat::Message::user({cochat::ContentPart::image_url(job.image_url())});
  if (choices > 1) request.n = choices;
  return client.stream(std::move(request));
}

std::string_view output_of(const cochat::ChatChunk& chunk) {
  if (!chunk.text().empty()) return chunk.text();
  if (!chunk.reasoning().empty()) return chunk.reasoning();
  if (!chunk.tool_calls().empty()) return chunk.tool_calls().front().arguments;
  return {};
}

asio::awaitable<void> chat(cochat::Client client, const bench::Job& job, bench::Totals& totals) {
  const bool accumulates = job.flags.contains("--accumulate");
  const int choices = job.flags.contains("--three-choices") ? 3 : 1;
  bench::Answer answer;
  for (int call = 0; call < job.calls; ++call) {
    const auto whole = accumulates ? std::make_unique<cochat::Accumulator>() : nullptr;
    cochat::async_generator<cochat::ChatChunk> stream = ask(client, job, choices);
    COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, stream) {
      answer.append(output_of(chunk));
      if (whole) whole->add(chunk);
    }
    answer.finish(totals);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Job job(argc, argv);
  asio::io_context io(1);
  cochat::ClientConfig config;
  config.base_url = job.url;
  config.api_key = "bench-key";
  config.tls.ca_file = job.ca_file;
  config.http2 = !job.flags.contains("--http1");
  if (job.is_responses()) config.api = cochat::Api::responses;
  if (job.is_messages()) config.api = cochat::Api::messages;
  if (job.is_gemini()) config.api = cochat::Api::gemini;
  const cochat::Client client(io.get_executor(), std::move(config));
  bench::Totals totals;
  for (int i = 0; i < job.streams; ++i) {
    asio::co_spawn(io, chat(client, job, totals), [](const std::exception_ptr& failure) {
      if (failure) std::rethrow_exception(failure);
    });
  }
  io.run();
  totals.print();
}
