# The JSON Schema of each reply. A description is the placeholder that the seat sees in its prompt.
# The clerk fills in what depends on the run: option letters, members' names and a member's own headings.
parts:
  - &citations
    type: array
    items:
      type: object
      required: [path, line, quote]
      properties:
        path: {type: string, minLength: 1, description: project or attached file that backs a claim; the clerk checks it}
        line: {type: integer, description: line number}
        quote: {type: string, minLength: 1, description: exact text from that line}
  - &claims
    type: array
    minItems: 1
    items:
      type: object
      required: [label, text]
      properties:
        label: {type: string, enum: [empirical, mechanistic, strategic, ethical, heuristic]}
        text: {type: string, minLength: 1, description: 'a key claim, in a line; one to three of these'}
  - &position {type: string, minLength: 1, description: 'what to do and the main reason, in a sentence or two'}
  - &choice {type: string}
  - &acceptable {type: array, items: {type: string, description: each other option that you could accept}}
  - &changed {type: string, description: what changed your view; required if your choice changed}
  - &reverse {type: string, minLength: 1, description: the observation that would reverse your choice}
  - &cross
    disagree:
      type: object
      required: [member, text]
      properties:
        member: {type: string}
        text: {type: string, minLength: 1, description: 'the claim of theirs that you dispute, and why'}
    strengthened_by:
      type: object
      required: [member, text]
      properties:
        member: {type: string}
        text: {type: string, minLength: 1, description: 'their insight, and how it helps your case'}
    new_point: {type: string, description: 'a claim, test, risk or reframing that you have not made before'}
    objection: {type: string, description: your own objection to the option that you expect to win}
    claims: *claims
    citations: *citations
    position: *position
    choice: *choice
    acceptable: *acceptable
    changed_because: *changed
  - &evidence
    type: object
    required: [state, pointer]
    properties:
      state: {type: string, enum: [PLANNED, EXECUTED-PASS, EXECUTED-FAIL, UNAVAILABLE]}
      pointer: {type: string, minLength: 1, description: 'what you ran and saw, or why you did not'}
  - &status {type: string, enum: [SURVIVES, REFUTED, UNRESOLVED MATERIAL, UNRESOLVED MINOR]}
  - &candidate
    title: {type: string, minLength: 1, description: 'what is wrong or at stake, in at most 16 words'}
    where: {type: string, minLength: 1, description: 'the main path:line, or the part concerned'}
    action: {type: string, minLength: 1, description: 'what to do, in at most 25 words'}
    severity: {type: string, enum: [critical, high, medium, low]}
    falsifier: {type: string, minLength: 1, description: the observation that would defeat or materially qualify it}
    recipe: {type: string, minLength: 1, description: 'the cheapest safe check, and the result that would decide it'}
    evidence: *evidence
    citations: *citations

opening:
  required: [analysis, claims, position, choice]
  properties:
    analysis: {type: object}
    claims: *claims
    citations: *citations
    position: *position
    choice: *choice
    write_in: {type: string, description: 'only with NEW: the course of action, in at most 15 words, without reasons'}
    acceptable: *acceptable

cross:
  required: [disagree, strengthened_by, claims, position, choice]
  properties:
    <<: *cross
    objection_to: {type: string, description: the option that your objection is against}

closing:
  required: [disagree, strengthened_by, claims, position, choice, reverse_if]
  properties:
    <<: *cross
    objection: {type: string, description: your strongest objection to the option that you choose}
    reverse_if: *reverse
    next_step: {type: string, description: 'the first concrete thing to do, in at most 25 words'}
    counterfactual:
      type: string
      description: Assume the current consensus is wrong. What is the strongest alternative and what evidence would flip the decision?
    question: &question {type: string, description: your one question}

counterfactual:
  required: [alternative, evidence]
  properties:
    alternative: {type: string, minLength: 1, description: 'the strongest alternative, argued as if you believed it'}
    evidence: {type: string, minLength: 1, description: the evidence that would flip the decision}

dissent:
  required: [objection]
  properties:
    objection: {type: string, description: your objection}

final:
  required: [position, choice, reverse_if]
  properties:
    question: *question
    position: *position
    choice: *choice
    acceptable: *acceptable
    changed_because: *changed
    reverse_if: *reverse

chair:
  required: [why, next_steps, reverse_if, insights, perspective_spread, convergence_risk, convergence_reason]
  properties:
    why: {type: string, minLength: 1, description: 'the reason that decided it, or the dilemma; at most 35 words'}
    next_steps:
      type: array
      minItems: 1
      items: {type: string, minLength: 1, description: 'a concrete action, most urgent first; at most 25 words each'}
    disputed: {type: string, description: the main thing still disputed; at most 25 words}
    settled_by: {type: string, description: the fact that would settle it; at most 25 words}
    reverse_if:
      type: array
      minItems: 1
      items: {type: string, minLength: 1, description: an observation that would reverse the decision; at most 25 words each}
    insights:
      type: array
      items:
        type: object
        required: [member, text]
        properties:
          member: {type: string}
          text: {type: string, minLength: 1, description: 'their most valuable contribution, in a sentence or two; one entry a member'}
    agreements: {type: array, items: {type: string, description: a point that all or most came to}}
    disagreements: {type: array, items: {type: string, description: 'a point left unreconciled, and who holds which side'}}
    questions: {type: array, items: {type: string, description: a question that only the user can answer}}
    perspective_spread: {type: integer, minimum: 1, maximum: 5, description: 1 (one viewpoint) to 5 (orthogonal viewpoints)}
    convergence_risk: {type: string, enum: [Low, Medium, High]}
    convergence_reason: {type: string, minLength: 1, description: 'why the agreement is, or is not, likely to be mere conformity'}
    review_in_days: {type: integer, minimum: 0, maximum: 3650, description: 'days until this is worth reviewing, or 0'}

solo:
  required: [answer]
  properties:
    answer: {type: string, minLength: 1, description: your answer and your reasons}
    choice: *choice
    citations: *citations

collate:
  required: [groups]
  properties:
    groups:
      type: array
      items:
        type: object
        required: [ids, representative]
        properties:
          ids: {type: array, items: {type: string, description: exact ID of each entry in the group}}
          representative: {type: string, description: ID of the entry that says it best}

angles:
  required: [angles, minutes]
  properties:
    angles:
      type: array
      minItems: 3
      maxItems: 5
      items:
        type: object
        required: [focus, kind]
        properties:
          focus: {type: string, minLength: 1, description: 'what this angle examines, in a line'}
          kind: {type: string, enum: [judging, inventory]}
    minutes: {type: integer, minimum: 1, maximum: 120, description: minutes of research that each angle needs}

research:
  required: [summary, candidates]
  properties:
    summary: {type: string, minLength: 1, description: 'what you examined and found, in at most 100 words'}
    candidates:
      type: array
      maxItems: 160
      items:
        type: object
        required: [title, where, action, severity, falsifier, recipe, evidence]
        properties: *candidate

discussion:
  required: [statuses]
  properties:
    agreements: {type: array, items: {type: string, description: where the angles agree}}
    disagreements: {type: array, items: {type: string, description: where they weigh things differently}}
    contradictions: {type: array, items: {type: string, description: claims that cannot both be true}}
    gaps: {type: array, items: {type: string, description: what no angle covered}}
    statuses:
      type: array
      items:
        type: object
        required: [id, status, check]
        properties:
          id: {type: string, description: exact ID of the candidate}
          status: *status
          check: &check {type: string, minLength: 1, description: 'what you checked and saw, or the check or answer that would settle it'}
          citations: *citations
    candidates:
      type: array
      maxItems: 160
      items:
        type: object
        required: [title, where, action, severity, falsifier, recipe, evidence, status, check]
        properties:
          <<: *candidate
          status: *status
          check: *check

vote:
  required: [ballots]
  properties:
    ballots:
      type: array
      items:
        type: object
        required: [item, vote]
        properties:
          item: {type: integer, description: item number}
          vote: {type: string, enum: [APPROVE, REJECT, QUALIFY]}
          criteria:
            type: array
            items: {type: string, enum: [TRACES, SOLVES-EXTANT-PAIN, N-THRESHOLD-MET, COST-PROPORTIONATE, NON-INFRA-PADDING]}
          reason: {type: string, description: one-sentence justification}
          condition: {type: string, description: condition}

resolve:
  required: [resolutions]
  properties:
    resolutions:
      type: array
      items:
        type: object
        required: [item, voter, status, evidence]
        properties:
          item: {type: integer, description: item number}
          voter: {type: integer, description: voter number}
          status: {type: string, enum: [MET, NOT-MET, OPEN]}
          evidence: {type: string, minLength: 1, description: what you checked and saw}
          citations: *citations
