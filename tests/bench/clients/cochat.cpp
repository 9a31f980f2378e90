// cochat through its public loop, with its default timeouts and limits.

#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <exception>
#include <string_view>
#include <utility>

#include "answer.hpp"
#include "job.hpp"

namespace asio = boost::asio;

namespace {

cochat::ChatRequest make_request(const bench::Job& job) {
  if (job.image_bytes == 0) return {job.model, {cochat::Message::user("hi")}};
  return {job.model, {cochat::Message::user({cochat::ContentPart::image_url(job.image_url())})}};
}

std::string_view output_of(const cochat::ChatChunk& chunk) {
  if (!chunk.text().empty()) return chunk.text();
  if (!chunk.reasoning().empty()) return chunk.reasoning();
  if (!chunk.tool_calls().empty()) return chunk.tool_calls().front().arguments;
  return {};
}

asio::awaitable<void> chat(cochat::Client client, const bench::Job& job, bench::Totals& totals) {
  bench::Answer answer;
  for (int call = 0; call < job.calls; ++call) {
    cochat::async_generator<cochat::ChatChunk> stream = client.stream(make_request(job));
    COCHAT_FOR_CO_AWAIT(const cochat::ChatChunk& chunk, stream) {
      answer.append(output_of(chunk));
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
