#include "mapping/code/colours.h"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/sequential_vertex_coloring.hpp>

namespace wafersim {

int assign_colours(std::span<Route> routes) {
  struct Need {
    int* colour;
    std::vector<Rect> footprint;
  };
  std::vector<Need> needs;
  for (Route& route : routes) {
    needs.push_back({route.colours.data(), route.footprint()});
    if (route.is_chain) needs.push_back({&route.colours[1], route.footprint()});
  }

  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> conflicts(needs.size());
  for (size_t a = 0; a < needs.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      if (footprints_meet(needs[a].footprint, needs[b].footprint)) boost::add_edge(a, b, conflicts);
    }
  }
  std::vector<size_t> colours(needs.size());
  const size_t count = boost::sequential_vertex_coloring(conflicts, colours.data());
  for (size_t i = 0; i < needs.size(); ++i) *needs[i].colour = static_cast<int>(colours[i]);
  return static_cast<int>(count);
}

}  // namespace wafersim
