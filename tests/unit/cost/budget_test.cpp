#include <cmath>
#include <cochat/budget.hpp>
#include <cochat/router.hpp>
#include <list>

#include "support/scripted.hpp"

namespace cochat::test::budget_test {

using testing::HasSubstr;

class Budgeted : public Scripted {
 protected:
  Budgeted() { prices.set("m", Price(TokenRates(1e3, 1e4))); }

  void always(const DryRunReply& reply) {
    DryRunConfig config;
    config.reply = [reply](const ChatRequest&) { return reply; };
    use(config);
  }

  PriceTable prices;
  const ChatChunk for_a_dollar = ChatChunk().set_usage(Usage(500, 50));
};

TEST_F(Budgeted, RefusesACallBeforeItIsSentOnceAllItsClientsHaveSpentIt) {
  always(DryRunReply("Yes.").chunk(for_a_dollar));
  const Budget budget = Budget::dollars(2, prices);
  const Client one = with_budget(client, budget);
  run(io, one.complete(asking("Hi")));
  run(io, collect(with_budget(client, budget).stream(asking("Hi"))));
  const Error error = error_of(io, one.complete(asking("Hi")));
  EXPECT_STREQ(error.what(), "the budget of $2 is spent: calls took $2");
  EXPECT_EQ(error.code(), ErrorKind::budget);
  EXPECT_FALSE(error.was_sent() || error.retryable());
  EXPECT_EQ(backend->call_count(), 2U);
  EXPECT_EQ(budget.spent().dollars(), 2);
}

TEST_F(Budgeted, HoldsCallsBackWhileThoseInFlightMayTakeWhatIsLeft) {
  for (const auto& [usage, answered] : {std::pair(Usage(1, 1), 99U), {Usage(500, 50), 3U}}) {
    const DryRunGate gate;
    always(DryRunReply().hold(gate).chunk(ChatChunk().set_usage(usage)));
    client = with_budget(client, Budget::dollars(3, prices));
    ChatRequest request = asking("Hi");
    request.max_tokens = 100;
    std::list<Consumer<ChatChunk>> calls;
    for (int i = 0; i < 100; ++i) calls.emplace_back(io, client.stream(request));
    EXPECT_EQ(backend->call_count(), 3U);
    CallOptions hurried;
    hurried.timeouts.total = std::chrono::milliseconds(1);
    EXPECT_THAT(error_of(io, client.complete(request, hurried)).what(),
                HasSubstr("calls in flight hold"));
    gate.release();
    std::next(calls.begin(), 3)->cancel();
    EXPECT_EQ(backend->call_count(), answered);
    for (const Consumer<ChatChunk>& call : calls) EXPECT_TRUE(call.has_ended);
  }
}

TEST_F(Budgeted, ChargesAnEstimateForWhatIsNotReportedAndNothingForARefusal) {
  const std::string text(300, 'x');
  const auto charge_for = [&](const DryRunReply& reply) {
    always(reply);
    const Budget budget = Budget::tokens(1000);
    Consumer(io, with_budget(client, budget).stream(asking(text))).cancel();
    return budget.spent().usage.total_tokens.value_or(0);
  };
  EXPECT_EQ(charge_for(DryRunReply(text).fail(Error(ErrorKind::server, "down"))), 204);
  EXPECT_EQ(charge_for(DryRunReply(text).hold(DryRunGate())), 204);
  EXPECT_EQ(charge_for(DryRunReply(text).chunk(ChatChunk().set_usage(Usage()))), 204);
  EXPECT_EQ(charge_for(DryRunReply().hold(DryRunGate())), 104);
  EXPECT_EQ(charge_for(DryRunReply().fail(Error(ErrorKind::rate_limit, "wait"))), 0);
}

TEST_F(Budgeted, InDollarsRefusesAModelWithNoPriceAndLetsNoCallOffFree) {
  Usage odd(500, 50);
  odd.service_tier = "unheard_of";
  always(DryRunReply().chunk(ChatChunk().set_model("m.gguf").set_usage(odd)));
  const Budget budget = Budget::dollars(5, prices);
  client = with_budget(client, budget);
  answer(asking("Hi"));
  EXPECT_EQ(budget.spent().dollars(), 1);
  const Error error = error_of([&] { answer(ChatRequest("other", {Message::user("Hi")})); });
  EXPECT_THAT(error.what(), HasSubstr("the price of the model \"other\""));
  EXPECT_EQ(backend->call_count(), 1U);
  for (const double limit : {-1.0, std::nan("")}) {
    EXPECT_EQ(error_of([&] { Budget::dollars(limit); }).kind(), ErrorKind::invalid_request);
  }
}

TEST_F(Budgeted, StopsALongListOfEmbeddingsBetweenItsParts) {
  EmbedRequest request(std::vector<std::string>(100, "one two"));
  request.batch_size = 5;
  const Consumer parts(io, with_budget(client, Budget::tokens(30)).embed_parts(request));
  EXPECT_EQ(parts.failure, ErrorKind::budget);
  EXPECT_THAT(parts.items.size(), testing::AllOf(testing::Ge(2U), testing::Le(4U)));
}

TEST_F(Budgeted, LetsARouterMoveOnToAFreeUpstream) {
  RouterConfig config;
  config.upstreams = {{"paid", with_budget(client, Budget::tokens(0))}, {"free", client}};
  config.models["m"] = {{"paid"}, {"free", "", 1}};
  run(io, Client(std::make_shared<Router>(config)).complete(asking("Hi")));
  EXPECT_EQ(backend->call_count(), 1U);
}

}  // namespace cochat::test::budget_test
