// A form with data-carries sends along what was typed into that other form, so the next page still has it.
for (const form of document.querySelectorAll("form[data-carries]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of new FormData(document.getElementById(form.dataset.carries))) {
      if (!form.elements[name]) formData.append(name, value);
    }
  });
}
