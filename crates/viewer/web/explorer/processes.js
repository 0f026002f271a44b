import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { searchableList } from "./choices.js";
import { openForm } from "./form.js";

/**
 * Lets the user pick one of their running processes.
 * @param {string} title
 * @param {(pid: number) => Promise<unknown>} attach
 */
export function chooseProcess(title, attach) {
  const { form, body, actions, result, dialog } = openForm(title, async () => {
    const pid = new FormData(form).get("pid");
    if (!pid) throw new Error("Choose a process first.");
    await attach(Number(pid));
    dialog.close();
  });
  actions.append(h("button", { class: "primary" }, "Attach"));
  result.run(async () => {
    /** @type {{pid: number, name: string, command: string}[]} */
    const processes = await get("api/explorer/processes");
    const choices = processes.map(({ pid, name, command }) => ({ value: String(pid), label: name, detail: command }));
    fill(body, h("p", { class: "muted" }, "Its threads and descendants are sampled too, and all of them run on afterwards."),
      searchableList("pid", choices, "", "Filter by name, id or arguments"));
    body.querySelector("input")?.focus();
  });
}
