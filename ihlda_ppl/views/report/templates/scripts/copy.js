// Where the clipboard is closed to the page, the text is at least left selected.
for (const button of document.querySelectorAll(".copy")) {
  const label = button.textContent, source = document.getElementById(button.dataset.copies);
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(source);
    try {
      await navigator.clipboard.writeText(source.innerText);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: now copy it";
    }
  });
  button.addEventListener("blur", () => (button.textContent = label));
}
