import { growArray, IntTable } from "./int-table.ts";

/**
 * The dependency DAG of a straight-line instruction sequence, with nodes numbered in program order. It is independent
 * of the IR: for each node in order, call `add`, then `read` and `write` with the indices of the resources it accesses.
 */
export class DependencyGraph {
  count = 0;
  /** By node: the cycles from issue to result, and the cycles from issue until the next node can issue. */
  latency: Int32Array = new Int32Array(0);
  issue: Int32Array = new Int32Array(0);
  /** The edges into node `n` are those from `firstEdge[n]` up to `firstEdge[n + 1]`. */
  firstEdge: Int32Array = new Int32Array(0);
  edgeFrom = new Int32Array(1024);
  edgeDelay = new Int32Array(1024);

  private edgeCount = 0;
  /** The resource tables store `epoch + node`, so that `reset` need not clear them. */
  private epoch = 1;
  private writer = new Int32Array(1024);
  /** Each resource's reads since its last write, as a list linked through `nextRead`. */
  private lastReader = new Int32Array(1024);
  private firstRead = new Int32Array(1024);
  private readNode = new Int32Array(1024);
  private nextRead = new Int32Array(1024);
  private readCount = 0;
  private readonly tables = [new IntTable(), new IntTable(), new IntTable()];

  /** Starts a new graph of at most `nodeCount` nodes, with resource indices below `resourceCount`. */
  reset(nodeCount: number, resourceCount: number): void {
    this.epoch += this.count;
    if (this.writer.length < resourceCount || this.epoch > 2 ** 30) {
      this.writer = new Int32Array(resourceCount * 2);
      this.lastReader = new Int32Array(resourceCount * 2);
      this.firstRead = new Int32Array(resourceCount * 2);
      this.epoch = 1;
    }
    this.count = this.edgeCount = this.readCount = 0;
    this.latency = this.tables[0].getUninitialized(nodeCount);
    this.issue = this.tables[1].getUninitialized(nodeCount);
    this.firstEdge = this.tables[2].getUninitialized(nodeCount + 1);
    this.firstEdge[0] = 0;
  }

  add(issue: number, latency: number): void {
    this.issue[this.count] = issue;
    this.latency[this.count] = latency;
    this.firstEdge[++this.count] = this.edgeCount;
  }

  read(resource: number): void {
    const writer = this.writer[resource] - this.epoch;
    if (writer >= 0) this.addEdge(writer, this.latency[writer]);
    if (this.readCount === this.readNode.length) {
      this.readNode = growArray(this.readNode);
      this.nextRead = growArray(this.nextRead);
    }
    this.readNode[this.readCount] = this.count - 1;
    this.nextRead[this.readCount] = this.lastReader[resource] >= this.epoch ? this.firstRead[resource] : -1;
    this.firstRead[resource] = this.readCount++;
    this.lastReader[resource] = this.epoch + this.count - 1;
  }

  write(resource: number): void {
    const writer = this.writer[resource] - this.epoch;
    if (writer >= 0) this.addEdge(writer, this.latency[writer]);
    if (this.lastReader[resource] >= this.epoch) {
      for (let read = this.firstRead[resource]; read >= 0; read = this.nextRead[read]) {
        this.addEdge(this.readNode[read], 0);
      }
      this.lastReader[resource] = 0;
    }
    this.writer[resource] = this.epoch + this.count - 1;
  }

  /** Adds an edge so that the last added node issues at least `delay` cycles after node `earlier`. */
  addEdge(earlier: number, delay: number): void {
    const node = this.count - 1;
    if (earlier === node) return;
    const last = this.edgeCount - 1;
    if (last >= this.firstEdge[node] && this.edgeFrom[last] === earlier) {
      if (delay > this.edgeDelay[last]) this.edgeDelay[last] = delay;
      return;
    }
    if (this.edgeCount === this.edgeFrom.length) {
      this.edgeFrom = growArray(this.edgeFrom);
      this.edgeDelay = growArray(this.edgeDelay);
    }
    this.edgeFrom[this.edgeCount] = earlier;
    this.edgeDelay[this.edgeCount] = delay;
    this.firstEdge[this.count] = ++this.edgeCount;
  }
}
