"""Fits a pendulum from a pandas frame, tests it on new starts, audits it and saves it."""

import odelock

training = odelock.example("pendulum")
new = odelock.example("pendulum", seed=1, series=4)

model = odelock.fit(training, series="series")
print(model)
print(model.predict(new).head())
print("RMSE on new starts:", model.score(new).rmse)

audit = odelock.audit(model, new)
print(audit)
audit.report.save("pendulum.html")
model.save("pendulum.safetensors")
