seed: 1
replications: 4
factors: {n: [3, 5], law: {centred: {mean: 0}, shifted: {mean: 1}}}
generator: study.py:draw
methods: {M: study.py:moments}
report: {figures: []}
