// C++ as it is usually written: strings, containers, virtual calls and clean-ups. The argument is the amount of work.
#include <algorithm>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

struct Tally {
  virtual ~Tally() = default;
  virtual void add(const std::string& word) = 0;
  virtual std::string report() const = 0;
};

template <class Map>
struct TallyIn final : Tally {
  void add(const std::string& word) override { ++counts[word]; }
  std::string report() const override {
    std::vector<std::pair<int, std::string>> rows;
    for (const auto& [word, count] : counts) rows.emplace_back(-count, word);
    std::sort(rows.begin(), rows.end());
    std::ostringstream text;
    text << rows.size() << " words, most often " << rows.at(0).second;
    return text.str();
  }
  Map counts;
};

std::string next_word(std::minstd_rand& random) {
  std::string word;
  for (auto letters = 2 + random() % 6; letters != 0; --letters) word += static_cast<char>('a' + random() % 7);
  if (word.size() > 3 && word.compare(0, 4, "face") == 0) throw std::invalid_argument(word);
  return word;
}

}  // namespace

int main(int argc, char** argv) {
  std::minstd_rand random;
  const std::regex pattern("(a|b)+c?[d-g]*");
  for (int turn = std::stoi(argv[argc - 1]); turn > 0; --turn) {
    const std::unique_ptr<Tally> tallies[] = {std::make_unique<TallyIn<std::map<std::string, int>>>(),
                                              std::make_unique<TallyIn<std::unordered_map<std::string, int>>>()};
    int refused = 0, matched = 0;
    for (int i = 0; i < 100000; ++i) {
      try {
        const std::string word = next_word(random);
        matched += std::regex_match(word, pattern) ? 1 : 0;
        for (const auto& tally : tallies) tally->add(word);
      } catch (const std::invalid_argument&) {
        ++refused;
      }
    }
    for (const auto& tally : tallies) std::cout << tally->report() << ", " << matched << ", " << refused << '\n';
  }
}
