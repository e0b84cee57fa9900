import { api, hasScope, session } from "../../api.js";
import { createButton, createField } from "../../components.js";
import { showFormDialog } from "../../dialogs.js";
import { h, showToast } from "../../dom.js";
import { formatCount, joinWithDots } from "../../format.js";
import { buildPageUrl, navigate, refreshPage } from "../../navigation.js";
import { createBadge, createSectionHeading, createSettingsRow } from "./components.js";

const DEFAULT_GALLERY = "default";
const buildGalleryUrl = (gallery) => buildPageUrl("/settings", { gallery });

/** Return the list of galleries, with the controls that create and delete them. */
export async function renderGallerySection() {
  const galleries = (await api.get("/v1/galleries")).items;
  const canCreate = hasScope("admin") && !session.principal.gallery;
  return [
    createSectionHeading(
      "Galleries",
      "Each gallery has its own people, scans and cameras. A face is compared only with the people in its gallery.",
      canCreate && createButton("New gallery", createGallery, "primary"),
    ),
    h("ul.settings-list", galleries.map(createGalleryRow)),
  ];
}

function createGalleryRow(gallery) {
  const { name } = gallery;
  const isOpen = name === session.gallery.name;
  return createSettingsRow({
    title: name,
    badges: isOpen && createBadge("Selected", "done"),
    details: [joinWithDots(formatCount(gallery.people, "person", "people"), gallery.model)],
    actions: [
      !isOpen &&
        h("a.button", { href: buildGalleryUrl(name), "aria-label": `Select ${name}` }, "Select"),
      hasScope("admin") &&
        name !== DEFAULT_GALLERY &&
        createButton("Delete", () => deleteGallery(name), "danger", {
          "aria-label": `Delete ${name}`,
        }),
    ],
  });
}

async function createGallery() {
  const nameField = createField("Name, in letters, digits and dashes", {
    name: "name",
    required: true,
  });
  const onSubmit = ({ name }) => api.post("/v1/galleries", { name: name.trim() });
  const gallery = await showFormDialog("New gallery", nameField, "Create", onSubmit);
  if (gallery) navigate(buildGalleryUrl(gallery.name));
}

async function deleteGallery(name) {
  const path = `/v1/galleries/${name}`;
  const people = formatCount((await api.get(path)).people, "person", "people");
  const fields = [
    h(
      "p",
      `This erases ${people} and their faces, and all of the gallery's scans, uploads, tracks, events, cameras, libraries, webhooks and API keys. It cannot be undone.`,
    ),
    h("p.muted", "The original files in its libraries are not touched."),
    session.principal.gallery &&
      h("p.notice", "Your key belongs to this gallery, so you will be signed out for good."),
    createField(`Type ${name} to confirm`, {
      name: "confirmation",
      required: true,
      autocapitalize: "none",
    }),
  ];
  const onSubmit = ({ confirmation }) => {
    if (confirmation.trim() !== name) throw new Error(`Type ${name} exactly, to delete it.`);
    return api.delete(path);
  };
  if (!(await showFormDialog(`Delete ${name}?`, fields, "Delete gallery", onSubmit, "danger")))
    return;
  showToast(`The gallery ${name} was deleted.`);
  if (name === session.gallery.name) navigate(buildGalleryUrl(DEFAULT_GALLERY));
  else refreshPage();
}
