import { api } from "../api.js";
import { createField } from "../components.js";
import { showFormDialog } from "../dialogs.js";
import { h, setChildren } from "../dom.js";
import { buildPageUrl } from "../navigation.js";
import { MASK, splitAddress } from "./address.js";
import { createCheckbox, createHintedField, selectChanges } from "./fields.js";

const NEW_CAMERA = { name: "", url: "", verify_tls: true };
const FIELD_NAMES_BY_ERROR_CODE = {
  bad_name: "name",
  bad_url: "url",
  masked_url: "url",
  bad_username: "username",
  bad_password: "password",
  password_required: "password",
};
const VERBATIM = { autocapitalize: "off", spellcheck: "false" };

/**
 * Edit the name, address and credentials of `camera`, or add a camera if none is passed.
 * Resolves to the saved camera, or to undefined if the dialog is dismissed.
 */
export function showConnectionDialog(camera = NEW_CAMERA) {
  const { address, username = "", password } = splitAddress(camera.url);
  const duplicateNotice = h(".stack", { role: "status", hidden: true });
  const fields = h(
    ".stack",
    createField("Name", { name: "name", value: camera.name, required: true, maxlength: 200 }),
    createHintedField("Address", describeAddress(address), {
      ...VERBATIM,
      name: "url",
      value: address,
      required: true,
      inputmode: "url",
      placeholder: "rtsp://192.168.1.20:554/stream1",
      // A typed password may still continue after an @, so typed text is split when it is complete.
      oninput: (event) => isPasted(event) && moveCredentials(),
      onchange: () => moveCredentials(),
    }),
    createField("User name", { ...VERBATIM, name: "username", value: username }),
    createHintedField("Password", describePassword(Boolean(password)), {
      name: "password",
      type: "password",
      autocomplete: "new-password",
      placeholder: password && "Unchanged",
    }),
    createTlsFields(camera),
    duplicateNotice,
  );
  const getInput = (name) => fields.querySelector(`[name=${name}]`);

  function moveCredentials() {
    const parts = splitAddress(getInput("url").value);
    getInput("url").value = parts.address;
    if (parts.username !== undefined) getInput("username").value = parts.username;
    if (parts.password && parts.password !== MASK) getInput("password").value = parts.password;
  }

  function sendCamera(values) {
    const isUnchanged = values.url === address && values.username === username && !values.password;
    const settings = {
      name: values.name,
      verify_tls: "verify_tls" in values,
      tls_certificate: values.tls_certificate.trim() || null,
      tls_hostname: values.tls_hostname.trim() || null,
    };
    const body = {
      ...selectChanges(settings, camera),
      ...(!isUnchanged && { url: values.url, username: values.username }),
      ...(values.password && { password: values.password }),
      allow_duplicate: "allow_duplicate" in values,
    };
    return camera.id ? api.patch(`cameras/${camera.id}`, body) : api.post("cameras", body);
  }

  async function saveCamera(values) {
    try {
      return await sendCamera(values);
    } catch (error) {
      const { code, camera: duplicate } = error.cause ?? {};
      duplicateNotice.hidden = !duplicate;
      setChildren(duplicateNotice, duplicate && createDuplicateNotice(duplicate));
      if (code in FIELD_NAMES_BY_ERROR_CODE) getInput(FIELD_NAMES_BY_ERROR_CODE[code]).focus();
      throw error;
    }
  }

  return camera.id
    ? showFormDialog(`Edit ${camera.name}`, fields, "Save", saveCamera)
    : showFormDialog("Add a camera", fields, "Add", saveCamera);
}

const isPasted = ({ inputType = "", data }) =>
  inputType.startsWith("insertFrom") || (inputType === "insertText" && data?.length > 1);

const describeAddress = (address) =>
  address.includes(MASK)
    ? `Values that may be secret are shown as ${MASK}. If you change the address, enter them again.`
    : "The RTSP or HTTP address of the video stream, from the camera’s manual or settings.";

const describePassword = (isStored) =>
  isStored
    ? "Leave it blank to keep it. Enter it again if you change the host, port or protocol."
    : "Type it as it is, with any symbols. Leave it blank if the camera needs none.";

const createDuplicateNotice = ({ id, name }) => [
  h(
    "p.notice",
    h("a", { href: buildPageUrl("/live", { camera: id }) }, name),
    " already shows this stream.",
  ),
  createCheckbox("Use it twice, for example with other zones", "allow_duplicate", false),
];

const createTlsFields = ({ verify_tls, tls_certificate, tls_hostname }) =>
  h(
    "details.camera-tls",
    { open: Boolean(!verify_tls || tls_certificate || tls_hostname) },
    h("summary", "Certificate, for rtsps and https"),
    h(
      ".stack",
      createCheckbox(
        "Check the certificate. Without this, others on the network can read the password.",
        "verify_tls",
        verify_tls,
      ),
      h(
        "label.field",
        h("span", "Certificate to trust"),
        h(
          "textarea",
          { ...VERBATIM, name: "tls_certificate", placeholder: "-----BEGIN CERTIFICATE-----" },
          tls_certificate,
        ),
      ),
      createHintedField("Host in the certificate", "Only if it differs from the address.", {
        ...VERBATIM,
        name: "tls_hostname",
        value: tls_hostname,
      }),
    ),
  );
