// Adapts tslab's Jupyter server, which binds the sockets and verifies and signs messages, to asynchronous handlers.
import { createRequire, Module } from "node:module";
import { setTimeout as delay } from "node:timers/promises";
import type { ZmqServer } from "tslab/dist/jupyter.js";

type Tslab = typeof import("tslab/dist/jupyter.js");
type Socket = ZmqServer["shell"];
type Request = Parameters<ZmqServer["publishStatus"]>[1];
type TslabHandler = ZmqServer["handler"];

/** Broadcasts an IOPub message whose parent is the current request. */
export type Publish = (type: string, content: object) => void;

export interface RequestHandler {
  /** Returns the reply content, or undefined for a message that has no reply. */
  handleRequest(type: string, content: unknown, publish: Publish, arrivalTime: number): Promise<object | undefined>;
  close(): void;
}

class DecodedRequest {
  readonly request: Request;

  constructor(request: Request) {
    this.request = request;
  }
}

/** A client retries a closed port within this time. */
const RECONNECT_MS = 200;
/** The delay from a handshake to its subscription, for which zeromq has no event. */
const SUBSCRIPTION_MS = 2;

/**
 * The handler is created after the sockets are bound, because any earlier delay can cost a client a reconnect interval.
 */
export async function serveJupyter(connectionFile: string, createHandler: () => RequestHandler): Promise<void> {
  const tslab = loadTslab();

  class Server extends tslab.ZmqServer {
    private queue: Promise<unknown> | undefined;

    /** Shell requests are handled sequentially; control requests bypass the queue. */
    override async handleShellMessage(socket: Socket, ...frames: Buffer[]): Promise<void> {
      const arrivalTime = performance.now();
      const decoded: unknown = await super.handleShellMessage(socket, ...frames).catch((thrown) => thrown);
      if (!(decoded instanceof DecodedRequest)) console.error(`nirlab: ignored a message: ${decoded}`);
      else if (socket === this.control) await this.respond(socket, decoded.request, arrivalTime);
      else {
        // A client's sockets connect in any order, and messages broadcast before it subscribes are lost.
        this.queue ??= Promise.race([subscribed, delay(RECONNECT_MS)]);
        this.queue = this.queue.then(() => this.respond(socket, decoded.request, arrivalTime));
      }
    }

    /** Called by tslab after it has verified and decoded a message. Throwing skips tslab's synchronous dispatch. */
    override publishStatus(_status: string, request: Request): never {
      throw new DecodedRequest(request);
    }

    private async respond(socket: Socket, request: Request, arrivalTime: number): Promise<void> {
      const type = request.header.msg_type;
      const publish: Publish = (type, content) => this.send(this.iopub, request, type, content);
      publish("status", { execution_state: "busy" });
      const reply = await (await handler)
        .handleRequest(type, request.content, publish, arrivalTime)
        .catch(toErrorReply);
      if (reply) this.send(socket, request, type.replace(/_request$/, "_reply"), reply);
      publish("status", { execution_state: "idle" });
      if (type === "shutdown_request") this.close();
    }

    private send(socket: Socket | ZmqServer["iopub"], request: Request, type: string, content: object): void {
      if (socket.closed) return;
      const message = request.createReply();
      message.header.msg_type = type;
      message.content = content;
      message.signAndSend(this.connInfo.key, socket);
    }
  }

  const server = new Server({ close: () => void handler.then((h) => h.close()) } as TslabHandler, connectionFile);
  const { promise: subscribed, resolve } = Promise.withResolvers<void>();
  configureOnCreation(server, () => setTimeout(resolve, SUBSCRIPTION_MS));
  const handler = server.init().then(createHandler);
  await handler;
}

function toErrorReply(error: Error): object {
  return { status: "error", ename: error.name, evalue: error.message, traceback: [] };
}

/** Stubs two imports of tslab's own request handler, which is unused here and would load a second TypeScript. */
function loadTslab(): Tslab {
  const require = createRequire(import.meta.url);
  for (const name of ["converter", "inspect"]) {
    const path = require.resolve(`tslab/dist/${name}.js`);
    require.cache[path] = Object.assign(new Module(path), { loaded: true });
  }
  return require("tslab/dist/jupyter.js");
}

/**
 * With zeromq's defaults, a burst of output drops messages, including the idle status. The limits must be removed
 * between a socket's creation and its binding, which both happen inside `init`.
 */
function configureOnCreation(server: ZmqServer, onHandshake: () => void): void {
  for (const name of ["iopub", "shell", "control"] as const) {
    const set = (socket: Socket): void => {
      Object.assign(socket, { sendHighWaterMark: 0, sendTimeout: 0, linger: 1000 });
      if (name === "iopub") socket.events.on("handshake", onHandshake);
      Object.defineProperty(server, name, { value: socket });
    };
    Object.defineProperty(server, name, { configurable: true, set });
  }
}
