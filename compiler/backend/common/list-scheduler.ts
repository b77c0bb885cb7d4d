import type { DependencyGraph } from "./dependency-graph.ts";
import { createIntTables, IntTable } from "./int-table.ts";

/** Tracks register pressure during top-down scheduling. */
export interface TopDownPressureTracker {
  /** Whether pressure is too high to reorder nodes for latency. */
  isHigh(): boolean;
  onIssue(node: number): void;
}

/** A binary min-heap of nodes. Ties are broken by node index. */
class NodeHeap {
  size = 0;
  private nodes: Int32Array = new Int32Array(0);
  private keys: Int32Array = new Int32Array(0);
  private readonly storage = new IntTable();

  reset(capacity: number, keys: Int32Array): void {
    this.nodes = this.storage.getUninitialized(capacity);
    this.keys = keys;
    this.size = 0;
  }

  get top(): number {
    return this.nodes[0];
  }

  push(node: number): void {
    const { nodes } = this;
    let index = this.size++;
    while (index > 0 && this.precedes(node, nodes[(index - 1) >> 1])) {
      nodes[index] = nodes[(index - 1) >> 1];
      index = (index - 1) >> 1;
    }
    nodes[index] = node;
  }

  pop(): number {
    const { nodes } = this;
    const top = nodes[0];
    const node = nodes[--this.size];
    let index = 0;
    for (let child = 1; child < this.size; child = index * 2 + 1) {
      if (child + 1 < this.size && this.precedes(nodes[child + 1], nodes[child])) child++;
      if (!this.precedes(nodes[child], node)) break;
      nodes[index] = nodes[child];
      index = child;
    }
    nodes[index] = node;
    return top;
  }

  private precedes(a: number, b: number): boolean {
    const difference = this.keys[a] - this.keys[b];
    return difference < 0 || (difference === 0 && a < b);
  }
}

const ISSUED = -1;
const tables = createIntTables("order", "priority", "pending", "readyTime", "firstOut", "nextOut", "edgeTo");
const stalled = new NodeHeap();
const available = new NodeHeap();

/**
 * Top-down list scheduling: issues the ready node with the longest critical path. While `tracker.isHigh()`, nodes issue
 * in their original order instead. The next call overwrites the result.
 */
export function scheduleForLatency(graph: DependencyGraph, tracker: TopDownPressureTracker | null): Int32Array {
  const { count, firstEdge, edgeFrom, edgeDelay, issue } = graph;
  const order = tables.order.getUninitialized(count);
  // The negated critical path length of each node, so that the heap's minimum is the most critical node.
  const priority = tables.priority.getFilled(count, 0);
  const pendingEdges = tables.pending.getUninitialized(count);
  const readyTime = tables.readyTime.getFilled(count, 0);
  const firstOut = tables.firstOut.getFilled(count, -1);
  const nextOut = tables.nextOut.getUninitialized(firstEdge[count]);
  const edgeTo = tables.edgeTo.getUninitialized(firstEdge[count]);
  stalled.reset(count, readyTime);
  available.reset(count, priority);

  for (let node = count - 1; node >= 0; node--) {
    if (firstOut[node] < 0) priority[node] = -graph.latency[node];
    pendingEdges[node] = firstEdge[node + 1] - firstEdge[node];
    for (let edge = firstEdge[node]; edge < firstEdge[node + 1]; edge++) {
      const from = edgeFrom[edge];
      priority[from] = Math.min(priority[from], priority[node] - edgeDelay[edge]);
      edgeTo[edge] = node;
      nextOut[edge] = firstOut[from];
      firstOut[from] = edge;
    }
    if (pendingEdges[node] === 0) available.push(node);
  }

  let time = 0;
  let oldest = 0;
  for (let index = 0; index < count; index++) {
    while (pendingEdges[oldest] === ISSUED) oldest++;
    const node = tracker?.isHigh() ? oldest : popMostCritical(time, readyTime, pendingEdges);
    order[index] = node;
    pendingEdges[node] = ISSUED;
    tracker?.onIssue(node);
    const start = Math.max(time, readyTime[node]);
    time = start + issue[node];
    for (let edge = firstOut[node]; edge >= 0; edge = nextOut[edge]) {
      const next = edgeTo[edge];
      readyTime[next] = Math.max(readyTime[next], start + edgeDelay[edge]);
      if (--pendingEdges[next] === 0) (readyTime[next] <= time ? available : stalled).push(next);
    }
  }
  return order;
}

function popMostCritical(time: number, readyTime: Int32Array, pendingEdges: Int32Array): number {
  while (stalled.size > 0 && readyTime[stalled.top] <= time) available.push(stalled.pop());
  for (;;) {
    const node = available.size > 0 ? available.pop() : stalled.pop();
    if (pendingEdges[node] !== ISSUED) return node;
  }
}

/** Tracks register pressure during bottom-up scheduling. */
export interface BottomUpPressureTracker {
  /** The change in live registers if `node` is scheduled next. */
  getPressureDelta(node: number): number;
  onSchedule(node: number): void;
}

/** Only this many of the most recent ready nodes are compared, which keeps scheduling time linear. */
const MAX_CANDIDATES = 48;

/** Bottom-up list scheduling: picks the node with the lowest pressure delta, and the latest node on a tie. */
export function scheduleForPressure(graph: DependencyGraph, tracker: BottomUpPressureTracker): Int32Array {
  const { count, firstEdge, edgeFrom } = graph;
  const order = tables.order.getUninitialized(count);
  const successorCounts = tables.pending.getFilled(count, 0);
  for (let edge = 0; edge < firstEdge[count]; edge++) successorCounts[edgeFrom[edge]]++;
  const ready: number[] = [];
  for (let node = 0; node < count; node++) if (successorCounts[node] === 0) ready.push(node);

  for (let index = count - 1; index >= 0; index--) {
    let bestIndex = ready.length - 1;
    let minDelta = Number.POSITIVE_INFINITY;
    for (let i = bestIndex; i >= Math.max(0, ready.length - MAX_CANDIDATES); i--) {
      const delta = tracker.getPressureDelta(ready[i]);
      if (delta < minDelta || (delta === minDelta && ready[i] > ready[bestIndex])) {
        minDelta = delta;
        bestIndex = i;
      }
    }
    const [node] = ready.splice(bestIndex, 1);
    order[index] = node;
    tracker.onSchedule(node);
    for (let edge = firstEdge[node]; edge < firstEdge[node + 1]; edge++) {
      if (--successorCounts[edgeFrom[edge]] === 0) ready.push(edgeFrom[edge]);
    }
  }
  return order;
}
