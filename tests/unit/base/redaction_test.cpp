#include "base/redaction.hpp"

#include <gmock/gmock.h>

#include <array>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cstdio>
#include <random>

#include "backends/http/secrets.hpp"
#include "base/base64.hpp"
#include "base/text.hpp"
#include "support/patterns.hpp"

namespace cochat::test::redacting {

/// What an error shows of a server's `text`.
std::string shown(std::string_view text, std::string_view secret = "") {
  return redact_secret(Error(ErrorKind::server, text).what(), secret);
}

TEST(Redaction, HidesKeysTokensAndPasswordsByTheirShapeButNotProse) {
  EXPECT_EQ(shown("bad key sk-proj-abcdefghij0123456789."), "bad key [REDACTED].");
  EXPECT_EQ(shown("got Bearer a1.b2/c3= here"), "got Bearer [REDACTED] here");
  EXPECT_EQ(shown("via http://me:p@ss@host:80/x"), "via http://me:[REDACTED]@host:80/x");
  for (const char* prose :
       {"use Bearer auth", "a task-scheduling-problem-here", "http://host:80/a@b"}) {
    EXPECT_EQ(shown(prose), prose);
  }
}

TEST(Redaction, APlaceholderKeyLeavesOtherWordsAlone) {
  EXPECT_EQ(shown("key x is not xylophone", "x"), "key [REDACTED] is not xylophone");
  for (const char* key : {"sk-no-key-required", "EMPTY", "not-needed", "test-key", "ollama"}) {
    const char* text = "a model is required, not needed or empty... try **test-model** at 100%";
    EXPECT_EQ(shown(text, key), text);
  }
}

TEST(Redaction, HidesWhatAShapeOrAMaskLeaves) {
  EXPECT_EQ(shown("got Bearer 17|secret.", "17|secret"), "got Bearer [REDACTED].");
  EXPECT_EQ(shown("got Bearer 17 b, then", "17 b"), "got Bearer [REDACTED] [REDACTED], then");
  EXPECT_EQ(shown("a:sk-0123456789abcdef.b!", "a:sk-0123456789abcdef.b"), "[REDACTED]!");
  EXPECT_EQ(shown("key Zq8L****dS3f", "Zq8LmT4vXw9RdS3f"), "key [REDACTED]****[REDACTED]");
  EXPECT_EQ(shown("key 5A71384c", "5A71384c"), "key [REDACTED]");
  EXPECT_EQ(shown("key 5a71384c6d", "Zq8Lm"), "key [REDACTED]");
}

TEST(Redaction, UndoesEscapesOfAnyCharacter) {
  EXPECT_EQ(shown(R"(<p\u00e4\ud83d\ude42\/x>)", "pä🙂/x"), "<[REDACTED]>");
  EXPECT_EQ(shown("<p&#228;&#x1F642;&sol;x&amp;>", "pä🙂/x&"), "<[REDACTED]>");
  EXPECT_EQ(shown(R"(b'p\xc3\xa4')", "pä"), "b'[REDACTED]'");
  EXPECT_EQ(shown("<a+b%21>", "a b!"), "<[REDACTED]>");
  EXPECT_EQ(shown("<a \n b\xFF>", "a  b\xFF"), "<[REDACTED]>");
}

std::string escaped(std::string_view text, const char* format) {
  std::string out;
  for (const char c : text) {
    std::array<char, 16> escape{c};
    if (!is_letter_or_digit(c)) std::snprintf(escape.data(), escape.size(), format, c);
    out += escape.data();
  }
  return out;
}

std::string some_secret(std::mt19937& random) {
  std::string secret = "K";
  for (std::size_t size = 10 + random() % 30; secret.size() < size;) {
    secret += random() % 3 == 0 ? static_cast<char>(' ' + random() % 95) : "KQ79"[random() % 4];
  }
  return secret + 'Q';
}

TEST(Redaction, HidesAnySecretHoweverItIsEchoed) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const std::string secret = some_secret(random);
    const std::string quoted = to_json(boost::json::value(secret));
    const std::string in_json = quoted.substr(1, quoted.size() - 2);
    for (const std::string& echo :
         {secret, in_json, escaped(secret, "%%%02X"), escaped(secret, "&#%d;"),
          escaped(secret, "\\u%04x"), escaped(in_json, "&#x%x;"), with_base64("", secret),
          with_base64("", ':' + secret), with_base64("", "u:" + secret + '!')}) {
      ASSERT_EQ(shown("got <" + echo + "> here", secret), "got <[REDACTED]> here") << echo;
      const std::string cut = excerpt("got " + echo, 12 + random() % 20);
      ASSERT_THAT(shown(cut, secret),
                  MatchesPattern(R"(got \[REDACTED\]( |%20|&#32;|&#x20;|\\u0020)*(\[\.\.\.\])?)"))
          << cut << ' ' << secret;
    }
    ASSERT_THAT(shown("Bearer " + secret + " here", secret),
                MatchesPattern(R"(Bearer (\[REDACTED\] )+here)"))
        << secret;
  }
}

TEST(Redaction, KnowsEachCredentialOfACall) {
  const transport::Target target(
      transport::parse_url("http://me:one%21@host/?sig=two%2F&v=1", ""),
      {{"x-api-key", "three four"}, {"Authorization", "Bearer five"}, {"Accept", "plain"}}, {});
  ClientConfig config;
  config.proxy.http = "me:six@proxy";
  config.proxy.https = "http://seven@proxy";
  ErrorDetails details;
  details.provider_code = "five";
  const Error error =
      backends::Secrets(target, config)
          .redact(Error(ErrorKind::server,
                        "one!,two/,three four,five,six,seven,bWU6c2l4,me,plain,1", details));
  EXPECT_THAT(error.what(), MatchesPattern(R"((\[REDACTED\],){7}me,plain,1)"));
  EXPECT_EQ(error.details().provider_code, "[REDACTED]");
}

}  // namespace cochat::test::redacting
