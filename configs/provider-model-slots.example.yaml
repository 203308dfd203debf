# A seat map: council run --models configs/provider-model-slots.example.yaml "Your question"
# It only names providers. To define one, see docs/providers.md.
profile: exploration-orthogonal # flags win

strategy: # these are the defaults
  provider_spread_first: true
  avoid_pair_collocation: true
  force_counterfactual_if_consensus_gt: 0.70
  require_dissenting_members: 2

seats: # a member, or a role such as chair, research or voter
  socrates: {provider: anthropic, model: opus, reasoning_mode: analytical}

pool: # dealt to the other seats; with no model, the provider's default for the seat's tier
  - {provider: anthropic}
  - {provider: openai}
  - {provider: google}
  - {provider: xai}

fallback: {provider: anthropic, model: sonnet} # stands in for a provider that cannot answer
