#include <boost/asio/thread_pool.hpp>
#include <cochat/run_blocking.hpp>
#include <thread>

#include "support/calls.hpp"
#include "support/latch.hpp"

namespace cochat::test::blocking_work {

class RunBlocking : public testing::Test {
 protected:
  /// Keeps the pool's thread until a stop is requested, and then until `may_end`.
  asio::awaitable<void> until_stopped() {
    return run_blocking(pool->get_executor(), [this](const std::stop_token& stop) {
      const std::stop_callback on_stop(stop, [this] { is_stopped.count_down(); });
      has_started.count_down();
      is_stopped.wait();
      may_end.wait();
      has_ended = true;
    });
  }

  Latch has_started{1};
  Latch is_stopped{1};
  Latch may_end{1};
  std::atomic<bool> has_ended = false;
  Background call;
  asio::io_context io;
  std::optional<asio::thread_pool> pool{std::in_place, 1};
};

TEST_F(RunBlocking, GivesTheResultOrTheExceptionFromThePoolsThread) {
  const auto where = [] { return std::make_unique<std::thread::id>(std::this_thread::get_id()); };
  EXPECT_NE(*run(io, run_blocking(pool->get_executor(), where)), std::this_thread::get_id());
  EXPECT_THROW(run(io, run_blocking(pool->get_executor(), [] { throw std::range_error("x"); })),
               std::range_error);
}

TEST_F(RunBlocking, ACancelSkipsWorkThatIsQueuedAndWaitsForWorkThatRuns) {
  call.start(io, until_stopped());
  has_started.wait();
  Background queued;
  queued.start(io, run_blocking(pool->get_executor(), [] { ADD_FAILURE(); }));
  queued.cancel();
  queued.wait(io);
  EXPECT_EQ(queued.error.value().kind(), ErrorKind::cancelled);
  call.cancel();
  io.poll();
  is_stopped.wait();
  EXPECT_FALSE(call.has_ended);
  may_end.count_down();
  call.wait(io);
  EXPECT_EQ(call.error.value().kind(), ErrorKind::cancelled);  // It may have done only a part.
  pool->join();
}

TEST_F(RunBlocking, WorkThatCannotStopEarlyKeepsItsResultAfterACancel) {
  call.start(io, run_blocking(pool->get_executor(), [this] {
               has_started.count_down();
               may_end.wait();
             }));
  has_started.wait();
  call.cancel();
  io.poll();
  may_end.count_down();
  call.wait(io);
  EXPECT_FALSE(call.error);
  pool->join();
}

TEST_F(RunBlocking, AContextThatIsDestroyedWaitsForTheWork) {
  may_end.count_down();
  {
    asio::io_context doomed;
    call.start(doomed, until_stopped());
    has_started.wait();
  }
  EXPECT_TRUE(has_ended);
}

TEST_F(RunBlocking, APoolThatIsDestroyedEndsTheWait) {
  pool->join();
  call.start(io, run_blocking(pool->get_executor(), [] { ADD_FAILURE(); }));
  pool.reset();
  call.wait(io);
  EXPECT_EQ(call.error.value().kind(), ErrorKind::cancelled);
}

TEST_F(RunBlocking, AToolTimesOutSafelyWhileItWaitsForABusyPool) {
  call.start(io, until_stopped());
  has_started.wait();
  Tool tool("query", "", [this] { return run_blocking(pool->get_executor(), [] { return 42; }); });
  tool.set_timeout(1ms);
  const auto chat = std::make_shared<ChatRequest>(question("query"));
  run(io, to_vector(run_tools(Client(std::make_shared<DryRunBackend>()), chat, {tool})));
  EXPECT_THAT(chat->messages.at(2).content, HasSubstr("timed out"));
  may_end.count_down();
  call.cancel();
  call.wait(io);
  pool->join();
}

}  // namespace cochat::test::blocking_work
