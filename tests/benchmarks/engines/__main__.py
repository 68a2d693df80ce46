from tests.benchmarks import engines

engine = engines.current()
print("Ready for work")
engine.serve()
