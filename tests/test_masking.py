"""Known token shapes reach no seat, and everything around them arrives as it was."""

import json
import random
from pathlib import PurePath

import pytest

from council_clerk.masking import MASK, is_secret, mask_secrets
from support.repos import branch, reviewed, stored, write
from support.runs import KEY, recorded, refusal, serving

BODY = "aB3dE5gH7j" * 4
FORGE = "ghp_" + BODY
KEY_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC+/" + BODY] * 3 + ["Zm9v=="]
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("label", "secret", "after"),
    [
        ("", FORGE, ""),
        ("", "github_pat_11" + BODY + "_" + BODY, ""),
        ("", "glpat-" + BODY[:20], ""),
        ("", "AKIA" + "Q7" * 8, ""),
        ("", "AIza" + BODY[:35], ""),
        ("", "sk-ant-api03-" + BODY, ""),
        ("", "sk-" + BODY, ""),
        ("", "sk_live_" + BODY, ""),
        ("", "xoxb-" + "1234567890-" + BODY, ""),
        ("", f"eyJ{BODY}.eyJ{BODY}.{BODY}", ""),
        ("aws_secret_access_key = ", BODY, ""),
        ("https://hooks.slack.com/services/", "T0/B0/" + BODY, ""),
        ("postgres://app:", BODY, "@db/app"),
        ("postgres://app:", "correct-horse-battery", "@db/app"),
        ("postgres://app:", "%21(pass)word%21", "@db/app"),
        ("", "hf_" + "qWzRtYpLkM" * 4, ""),
    ],
)
@pytest.mark.parametrize("around", ["{}", "+KEY={}\n", '"one\\n{}"', "密钥是{}。"])
def test_a_token_is_masked_wherever_it_stands(label, secret, after, around):
    assert mask_secrets(around.format(label + secret + after)) == around.format(
        label + MASK + after
    )


@pytest.mark.parametrize(
    "text",
    [
        "task-" + BODY,
        "class='sk-folding-cube-and-a-rather-long-modifier'",
        "postgres://app:${DATABASE_PASSWORD}@db http://localhost:8080/a@b",
        "aws_secret_access_key = settings.read('aws')",
        f'if "{BEGIN}" in text:\n    reject_the_uploaded_certificate()',
        "commit " + "3f9a" * 10,
        "postgresql://app:%(password)s@db mysql://app:%DB_PASSWORD%@db redis://:((secret))@db",
        "amqp://app:__PASSWORD__@mq ftp://app:********@host",
        "docker://node:20-bookworm@sha256:" + "3f9a" * 16,
        "http://localhost:8080?email=ann@example.com",
        "github_pat_expiration_warning_days = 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",
        "glpat-rotation-policy-v2-enabled sk-admin-panel-header--is-collapsed",
        "secretAccessKey: credentialsFromTheEnvironmentProvider,",
        "hooks.slack.com/services/YOUR_TEAM/YOUR_CHANNEL/YOUR_TOKEN",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\n+", "\n-    ", "\\n", '\\n" +\n  "', " ", "\n# "])
@pytest.mark.parametrize(
    "headers", [[], ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,AB", ""]]
)
def test_a_private_key_is_masked_line_by_line(gap, headers):
    masked = mask_secrets(gap.join([BEGIN, *headers, *KEY_LINES, END]))
    assert masked == gap.join([BEGIN, *headers, *[MASK] * 4, END])


def test_masking_keeps_lines_and_json_and_needs_one_pass():
    pieces = [FORGE, BEGIN, END, *KEY_LINES, "\n", " ", '"', "\\", "://a:", "@", "eyJ", "-", "語"]
    chance = random.Random(1)
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=12))
        assert mask_secrets(text).count("\n") == text.count("\n")
        assert json.loads(mask_secrets(json.dumps(text))).count("\n") == text.count("\n")
        assert mask_secrets(mask_secrets(text)) == mask_secrets(text)


def test_a_copy_of_a_secret_file_is_one_too():
    copies = [".env~", "#.env#", ".env copy", ".env - Copy", ".env_prod", ".npmrc.orig"]
    copies += ["tls.pem.bak", "credentials (1).json", ".kube/config.old", "kubeconfig_backup"]
    assert [name for name in copies if not is_secret(PurePath(name))] == []
    for name in ("notes.md~", "copy.py", ".env.example.bak", ".env_sample", "credentials_old.py"):
        assert not is_secret(PurePath(name))


def key_text(seed, gap="\n"):
    chance = random.Random(seed)
    rows = [BODY + "".join(chance.choices(BODY, k=24)) for _ in range(9)]
    return gap.join([BEGIN, *rows, "Zm9v" + str(seed) * 4, END]) + "\n"


@pytest.mark.parametrize("gap", ["\n", "\r\n", '\\n" +\n  "'])
@pytest.mark.parametrize("distance", [0, 1, 9])
def test_an_edit_below_a_key_shows_none_of_it(council, gap, distance):
    text = key_text(1, gap) + "  a = 1\n" * distance
    branch({"a.py": text + "  b = 1\n"}, {"a.py": text + "  b = 2\n"})
    diff = reviewed(council, "--branch")[1]
    assert BODY not in diff and "+  b = 2" in diff


def test_neither_key_shows_when_one_replaces_another(council):
    branch({"a.py": key_text(1)}, {"a.py": key_text(2)})
    assert BODY not in reviewed(council, "--branch")[1]


def test_a_hunks_heading_holds_no_part_of_a_token(council):
    text = f"{'A' * 45} = '{FORGE}'\n" + "  a\n" * 9
    branch({"a.py": text}, {"a.py": text + "  b\n"})
    assert f" @@ {'A' * 45} =\n" in reviewed(council, "--branch")[1]


def test_the_masked_file_is_named_whatever_its_name(council):
    names = ['q"é.py', "x b/y.py"]
    branch({}, dict.fromkeys(names, FORGE))
    assert stored(council, "--branch")[0]["masked"] == names


def test_every_text_of_a_plan_is_masked_and_the_plan_says_where(council):
    key = "\n".join([BEGIN, *KEY_LINES, END])
    branch({"AGENTS.md": FORGE}, {"a.py": f"TOKEN = '{FORGE}'\n", "b.py": key, "c.py": "1"}, FORGE)
    write({"../home/notes.md": FORGE})
    flags = ("--file", "~/notes.md", "--context", FORGE, "--angle", FORGE, "--angle", "speed")
    plan, _ = stored(council, "--branch", *flags, f"Is {FORGE} safe?")
    assert set(plan["masked"]) == {
        *("outside/notes.md", "a.py", "b.py", "AGENTS.md", "the commit messages"),
        *("the question", "the context", "the angles"),
    }
    assert BODY not in recorded(council)


def test_a_providers_own_key_stops_the_run(council):
    branch({}, {"a.py": KEY})
    with serving(council):
        assert "the diff holds the value of TEST_KEY" in refusal(council, "--branch")


def test_code_that_is_named_after_a_secret_is_not_one():
    code = ["src/id_rsa_parser.py", "id_ed25519_test.go", ".github/workflows/secrets.yml"]
    code += ["chart/templates/secret.yaml", "templates/db/secrets.yml", ".env.d.ts"]
    code += ["roles/db/tasks/secrets.yml", "read.tfstate.ts", "client_secret.schema.json"]
    assert [name for name in code if is_secret(PurePath(name))] == []
    secrets = ["id_rsa", "id_rsa_work", "id_rsa.txt", "k8s/secret.yaml", "config/secrets.yml"]
    secrets += ["templates/.env", ".github/workflows/deploy.pem", ".env.sh", "a.tfstate.backup"]
    assert [name for name in secrets if not is_secret(PurePath(name))] == []


MANIFEST = """apiVersion: v1
kind: Secret
metadata:
  name: app
stringData:
  a: {{ .Values.a | quote }}
  b: {{ include "app.name" . }}
  c: ${PASSWORD}
{{- if .Values.more }}
  d: VALUE
  e: {{ .Values.e | default "VALUE" }}
  f: {{ "VALUE" | b64enc }}
  g: |
    VALUE
{{- end }}
type: Opaque
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_literal_values_of_a_secret_manifest_are_masked(ending):
    text = (MANIFEST + "---\nkind: ConfigMap\ndata:\n  colour: red\n").replace("\n", ending)
    assert mask_secrets(text.replace("VALUE", "hunter2")) == text.replace("VALUE", MASK)


def test_a_hunk_from_the_middle_of_a_secret_template_is_masked(council):
    name, before = "chart/templates/secret.yaml", MANIFEST.replace("VALUE", "hunter2")
    branch({name: before}, {name: before.replace('"hunter2" |', '"hunter3" |')})
    diff = reviewed(council, "--branch")[1]
    assert "kind: Secret" not in diff and "hunter" not in diff
    assert f'+  f: {{{{ "{MASK}" | b64enc }}}}' in diff


def test_a_workflow_that_is_named_secrets_arrives_as_written():
    name = ".github/workflows/secrets.yml"
    diff = f"diff --git a/{name} b/{name}\n@@ -9 +9 @@\n-    run: scan\n+    run: scan --all\n"
    assert mask_secrets(diff) == diff
