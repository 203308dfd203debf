# A profile's core sits when the profile is named alone. A triad's name implies its profile.
default_triad: architecture

profiles:
  classic:
    core: [aristotle, socrates, sun-tzu, ada, aurelius, machiavelli, lao-tzu, feynman, torvalds, musashi, watts]
    triads:
      architecture: [aristotle, ada, feynman]
      strategy: [sun-tzu, machiavelli, aurelius]
      ethics: [aurelius, socrates, lao-tzu]
      debugging: [feynman, socrates, ada]
      innovation: [ada, lao-tzu, aristotle]
      conflict: [socrates, machiavelli, aurelius]
      complexity: [lao-tzu, aristotle, ada]
      risk: [sun-tzu, aurelius, feynman]
      shipping: [torvalds, musashi, feynman]
      product: [torvalds, machiavelli, watts]
      founder: [musashi, sun-tzu, torvalds]
  exploration-orthogonal:
    core: [socrates, feynman, sun-tzu, machiavelli, ada, lao-tzu, aurelius, torvalds]
    triads:
      unknowns: [socrates, lao-tzu, feynman]
      market-entry: [sun-tzu, machiavelli, aurelius]
      system-design: [ada, feynman, torvalds]
      reframing: [socrates, lao-tzu, ada]
  execution-lean:
    core: [torvalds, feynman, sun-tzu, aurelius, ada]
    triads:
      ship-now: [torvalds, feynman, aurelius]
      launch-strategy: [sun-tzu, torvalds, machiavelli]
      stability: [ada, feynman, aurelius]

# Opposed methods. Routing keeps each pair on different providers, and --duo seats one pair.
pairs:
  - [socrates, feynman]
  - [aristotle, lao-tzu]
  - [sun-tzu, aurelius]
  - [ada, machiavelli]
  - [watts, torvalds]
  - [torvalds, musashi]
