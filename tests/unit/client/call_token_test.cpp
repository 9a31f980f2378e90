#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/version.hpp>
#if BOOST_VERSION >= 108600
#include <boost/asio/cancel_after.hpp>
#endif

#include "support/scripted.hpp"

namespace cochat::test::call_tokens {

using boost::system::error_code;

class CallTokens : public Scripted {
 protected:
  CallTokens() {
    ErrorDetails details;
    details.request_id = "req_7";
    script({DryRunReply("Yes."), DryRunReply().fail(Error(ErrorKind::quota, "spent", details))});
    refused.dimensions = 0;
  }

  asio::any_io_executor executor = io.get_executor();
  EmbedRequest texts{"m", {"a", "b"}};
  EmbedRequest refused = texts;
  std::optional<Error> error;
  error_code code;
};

asio::awaitable<std::string> answer_or_excuse(cochat::Client client, cochat::ChatRequest request) {
  const auto executor = co_await asio::this_coro::executor;
  std::optional<cochat::Error> error;
  auto [code, answer] = co_await client.async_complete(executor, request, cochat::CallOptions(),
                                                       error, asio::as_tuple(asio::use_awaitable));
  if (code == cochat::ErrorKind::quota) co_return "No credit: " + error->details().request_id;
  co_return code ? error->what() : std::string(answer.text());
}

TEST_F(CallTokens, AsTupleGivesTheCodeAndTheWholeErrorIsKept) {
  EXPECT_EQ(run(io, answer_or_excuse(client, asking("a"))), "Yes.");
  EXPECT_EQ(run(io, answer_or_excuse(client, asking("a"))), "No credit: req_7");
}

TEST_F(CallTokens, RedirectErrorThrowsNothing) {
  auto token = asio::redirect_error(asio::use_awaitable, code);
  EXPECT_EQ(run(io, client.async_embed(executor, refused, {}, error, token)), Embeddings());
  EXPECT_EQ(code, ErrorKind::invalid_request);
  EXPECT_EQ(error.value().details().param, "dimensions");
  EXPECT_EQ(run(io, client.async_embed(executor, texts, {}, error, token)).vectors.size(), 2U);
  EXPECT_FALSE(code || error);
}

TEST_F(CallTokens, AFutureOutlivesItsClientAndThrowsTheCode) {
  auto first = Client(backend).async_complete(executor, asking("a"), {}, asio::use_future);
  auto second = client.async_embed(executor, refused, {}, asio::use_future);
  io.run();
  EXPECT_EQ(first.get().text(), "Yes.");
  using boost::system::system_error;
  EXPECT_THAT([&] { (void)second.get(); }, testing::Throws<system_error>(testing::Property(
                                               &system_error::code, ErrorKind::invalid_request)));
}

TEST_F(CallTokens, ACallbackRunsOnItsOwnExecutorAfterTheEndForEachStart) {
  std::string log;
  CallOptions options;
  options.observer.on_end = [&log](const CallEnd& end) { log += to_string(end.outcome); };
  const auto strand = asio::make_strand(io);
  const auto call = client.async_complete(executor, asking("a"), options, asio::deferred);
  for (int i = 0; i < 2; ++i) {
    call(asio::bind_executor(strand, [&](error_code, const ChatCompletion& answer) {
      EXPECT_TRUE(strand.running_in_this_thread());
      log.append(1, ' ').append(answer.text());
    }));
    io.restart();
    io.run();
  }
  EXPECT_EQ(log, "finished Yes.failed ");
}

TEST_F(CallTokens, AStackfulCoroutineCalls) {
#ifdef __MINGW32__
  GTEST_SKIP() << "There is no Boost.Context for MinGW here.";
#else
  std::string text;
  const auto ask = [&](const asio::yield_context& yield) {
    while (!code) text += client.async_complete(executor, asking("a"), {}, yield[code]).text();
    text += client.async_embed(executor, texts, {}, yield).model;
  };
  asio::spawn(executor, ask, asio::detached);
  io.run();
  EXPECT_EQ(text, "Yes.m");
  EXPECT_EQ(code, ErrorKind::quota);
#endif
}

TEST_F(CallTokens, CancellingEndsTheCallBeforeOrAfterItBegins) {
  for (const std::size_t begun : {0, 1}) {
    script({DryRunReply().hold(DryRunGate())});
    asio::cancellation_signal signal;
    const auto keep = [&](error_code seen, const ChatCompletion&) { code = seen; };
    code.clear();
    client.async_complete(executor, asking("a"), {},
                          asio::bind_cancellation_slot(signal.slot(), keep));
    io.restart();
    if (begun == 1) io.poll();
    signal.emit(asio::cancellation_type::terminal);
    io.run();
    EXPECT_EQ(code, asio::error::operation_aborted);
    EXPECT_EQ(backend->call_count(), begun);
    EXPECT_EQ(backend->cancelled_count(), begun);
  }
}

TEST_F(CallTokens, DestroyingTheContextEndsTheCall) {
  script({DryRunReply().hold(DryRunGate())});
  {
    asio::io_context other;
    client.async_complete(other.get_executor(), asking("a"), {}, asio::detached);
    other.poll();
  }
  EXPECT_EQ(backend->cancelled_count(), 1U);
}

#if BOOST_VERSION >= 108600
TEST_F(CallTokens, CancelAfterEndsTheCall) {
  script({DryRunReply().hold(DryRunGate())});
  const auto token = asio::cancel_after(std::chrono::milliseconds(1),
                                        [&](error_code seen, const auto&) { code = seen; });
  client.async_complete(executor, asking("a"), {}, token);
  io.run();
  EXPECT_EQ(code, ErrorKind::cancelled);
}
#endif

}  // namespace cochat::test::call_tokens
