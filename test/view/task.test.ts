import { expect, test } from "vitest";
import { formatProgress, onProgress, Task } from "../../compiler/view/index.ts";

test("a task that moves backward reports an empty bar", async ({ onTestFinished }) => {
  const bars = [];
  onTestFinished(onProgress((progress) => bars.push(formatProgress(progress, 4))));
  const task = new Task("reduce", 10);
  await new Promise((resolve) => setTimeout(resolve, 120));
  task.advance(-30);
  task.finish();
  expect(bars[0]).toBe("reduce [    ] 0/10");
});
