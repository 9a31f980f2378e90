#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/version.hpp>
#if BOOST_VERSION >= 108600
#include <boost/asio/cancel_after.hpp>
#endif

#include "fixtures.hpp"

namespace cochat::test::tokens {

using boost::system::error_code;

async_generator<int> one_then_reset() {
  co_yield 1;
  ErrorDetails details;
  details.cause = asio::error::connection_reset;
  details.request_id = "req_7";
  throw Error(ErrorKind::truncated, "cut off", details);
}

class Tokens : public testing::Test {
 protected:
  asio::io_context io;
  asio::any_io_executor executor = io.get_executor();
  async_generator<int> items = one_then_reset();
  std::optional<Error> error;
  error_code code;
};

TEST_F(Tokens, RedirectErrorGetsTheCodeAndTheWholeErrorIsKept) {
  auto token = asio::redirect_error(asio::use_awaitable, code);
  error.emplace(ErrorKind::quota, "from before");
  EXPECT_EQ(run(io, items.async_pull(executor, error, token)), 1);
  EXPECT_FALSE(code || error);
  EXPECT_EQ(run(io, items.async_pull(executor, error, token)), std::nullopt);
  EXPECT_EQ(code, ErrorKind::truncated);
  EXPECT_EQ(code, asio::error::connection_reset);
  EXPECT_EQ(error.value().details().request_id, "req_7");
}

TEST_F(Tokens, RedirectErrorWorksOnAsyncNextToo) {
  auto token = asio::redirect_error(asio::use_awaitable, code);
  EXPECT_EQ(run(io, items.async_next(executor, token)), 1);
  EXPECT_EQ(run(io, items.async_next(executor, token)), std::nullopt);
  EXPECT_EQ(code, ErrorKind::truncated);
}

TEST_F(Tokens, AsTupleTellsTheEndFromAFailure) {
  const auto token = asio::as_tuple(asio::use_awaitable);
  auto none = count_to(0);
  EXPECT_THAT(run(io, none.async_pull(executor, token)),
              testing::FieldsAre(error_code(), std::nullopt));
  EXPECT_THAT(run(io, items.async_pull(executor, token)), testing::FieldsAre(error_code(), 1));
  EXPECT_THAT(run(io, items.async_pull(executor, token)),
              testing::FieldsAre(ErrorKind::truncated, std::nullopt));
}

TEST_F(Tokens, AFutureThrowsTheCode) {
  auto first = items.async_pull(executor, asio::use_future);
  poll(io);
  EXPECT_EQ(first.get(), 1);
  auto second = items.async_pull(executor, error, asio::use_future);
  poll(io);
  using boost::system::system_error;
  EXPECT_THAT([&] { (void)second.get(); }, testing::Throws<system_error>(testing::Property(
                                               &system_error::code, ErrorKind::truncated)));
  EXPECT_STREQ(error.value().what(), "cut off");
}

async_generator<int> throwing_another_type() {
  throw std::range_error("too far");
  co_return;
}

TEST_F(Tokens, ACallbackRunsOnItsOwnExecutorAndHearsOfAnyException) {
  const auto strand = asio::make_strand(io);
  items = throwing_another_type();
  items.async_pull(executor, error, asio::bind_executor(strand, [&](error_code seen, auto) {
                     EXPECT_TRUE(strand.running_in_this_thread());
                     code = seen;
                   }));
  io.run();
  EXPECT_EQ(code, ErrorKind::server);
  EXPECT_TRUE(error.value().details().is_local);
  EXPECT_STREQ(error.value().what(), "too far");
}

TEST_F(Tokens, AStackfulCoroutineLoops) {
#ifdef __MINGW32__
  GTEST_SKIP() << "There is no Boost.Context for MinGW here.";
#else
  int sum = 0;
  const auto loop = [&](const asio::yield_context& yield) {
    while (const std::optional<int> item = items.async_pull(executor, yield[code])) sum += *item;
  };
  asio::spawn(executor, loop, asio::detached);
  io.run();
  EXPECT_EQ(sum, 1);
  EXPECT_EQ(code, ErrorKind::truncated);
#endif
}

TEST_F(Tokens, CancellingAPullEndsTheBody) {
  auto timer = endless_timer(io);
  Witness witness;
  auto stalled = stalling(timer, witness);
  run(io, stalled.next());
  const auto keep = [&](error_code seen, std::optional<int>) { code = seen; };
#if BOOST_VERSION >= 108600
  stalled.async_pull(executor, asio::cancel_after(std::chrono::milliseconds(1), keep));
#else
  asio::cancellation_signal signal;
  stalled.async_pull(executor, asio::bind_cancellation_slot(signal.slot(), keep));
  poll(io);
  signal.emit(asio::cancellation_type::terminal);
#endif
  io.restart();
  io.run();
  EXPECT_EQ(code, ErrorKind::cancelled);
  EXPECT_EQ(code, asio::error::operation_aborted);
  EXPECT_EQ(witness.frames(), 0);
}

}  // namespace cochat::test::tokens
