"use strict";
// The network in Cytoscape.js. Elements go by index, so no name ever enters a selector.

function drawNetwork(container, nodes, onChoose) {
  const edgeColour = (edge) => (edge.data("sign") > 0 ? "#0072b2" : "#d55e00");
  const crowded = nodes.length > 10;
  const graph = cytoscape({
    container,
    elements: nodes.map((node, index) => ({
      data: { id: String(index), name: node.name, kind: node.kind },
      position: { x: node.x, y: node.y },
    })),
    layout: { name: "preset", padding: 25 },
    minZoom: 0.05,
    maxZoom: 2,
    autounselectify: true,
    boxSelectionEnabled: false,
    style: [
      {
        selector: "node",
        style: {
          label: "data(name)",
          shape: "round-rectangle",
          width: (node) => 16 + 10 * node.data("name").length,
          height: 28,
          "font-size": 16,
          "text-valign": "center",
          "background-color": "white",
          "border-width": 1,
          "border-color": "#555",
        },
      },
      {
        selector: 'node[kind = "stimulus"]',
        style: { shape: "rectangle", "background-color": "#f0e442" },
      },
      { selector: "node.chosen", style: { "border-width": 3, "border-color": "black" } },
      {
        selector: "edge",
        style: {
          width: (edge) => 0.7 + 2.3 * edge.data("confidence"),
          // Bowed, since straight edges on a lattice hide each other and run through nodes.
          "curve-style": crowded ? "unbundled-bezier" : "bezier",
          "control-point-distances": 34,
          "control-point-weights": 0.5,
          "line-color": edgeColour,
          "line-style": (edge) => (edge.data("called") ? "solid" : "dashed"),
          "target-arrow-color": edgeColour,
          "target-arrow-shape": (edge) => (edge.data("sign") > 0 ? "triangle" : "tee"),
          "target-distance-from-node": 3,
          "arrow-scale": crowded ? 1.5 : 1.1,
        },
      },
      { selector: "node.faded", style: { "text-opacity": 0.45, "border-opacity": 0.3 } },
      { selector: "edge.faded", style: { opacity: 0.1 } },
    ],
  });

  let focus = null;
  function fade() {
    graph.elements().removeClass("faded");
    if (focus) graph.elements().difference(focus.closedNeighborhood()).addClass("faded");
  }
  function clearFocus() {
    focus = null;
    graph.batch(fade);
  }
  graph.on("tap", (event) => {
    if (event.target === graph) clearFocus();
    else onChoose(Number(event.target.isNode() ? event.target.id() : event.target.data("target")));
  });

  return {
    graph,
    show(edges) {
      const elements = edges.map(({ source, target, sign, confidence, selected }) => ({
        group: "edges",
        data: { source: String(source), target: String(target), sign, confidence, called: selected },
      }));
      graph.batch(() => {
        graph.edges().remove();
        graph.add(elements);
        fade();
      });
    },
    choose(index, fadeOthers) {
      graph.nodes().removeClass("chosen");
      const node = graph.getElementById(String(index)).addClass("chosen");
      focus = fadeOthers ? node : null;
      graph.batch(fade);
    },
    reset() {
      clearFocus();
      graph.fit(undefined, 25);
    },
  };
}
