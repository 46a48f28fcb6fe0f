"""A scene, with the masses that MuJoCo 1.31 gave it when the policies were trained."""

import mujoco
import numpy as np


def load_scene(xml: bytes) -> mujoco.MjModel:
    """That version weighed a capsule as a cylinder, longer than its axis by one radius."""
    scene, twin = (mujoco.MjSpec.from_string(xml.decode()) for _ in range(2))
    for geom in twin.geoms:
        if geom.type == mujoco.mjtGeom.mjGEOM_CAPSULE:
            axis = geom.fromto[3:] - geom.fromto[:3]
            overhang = axis / np.linalg.norm(axis) * geom.size[0] / 2
            geom.type = mujoco.mjtGeom.mjGEOM_CYLINDER
            geom.fromto += np.concatenate([-overhang, overhang])
    weighed = twin.compile()
    for body in scene.bodies[1:]:
        old = weighed.body(body.name)
        body.mass, body.ipos, body.iquat = old.mass[0], old.ipos, old.iquat
        body.inertia, body.explicitinertial = old.inertia, True
    scene.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    return scene.compile()
