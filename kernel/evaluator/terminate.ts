import { Session } from "node:inspector";

/**
 * Terminates the JavaScript running in a worker without ending the worker, so that its variables survive. This needs
 * the inspector. Call the returned function to disconnect once the worker responds again.
 */
export function terminateExecution(workerName: string): () => void {
  const session = new Session();
  session.connect();
  session.on("NodeWorker.attachedToWorker", ({ params: { sessionId, workerInfo } }) => {
    if (!workerInfo.title.endsWith(workerName)) return;
    const message = JSON.stringify({ id: 1, method: "Runtime.terminateExecution" });
    session.post("NodeWorker.sendMessageToWorker", { sessionId, message });
  });
  session.post("NodeWorker.enable", { waitForDebuggerOnStart: false });
  return () => session.disconnect();
}
