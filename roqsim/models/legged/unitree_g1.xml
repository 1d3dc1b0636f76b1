<!-- Unitree G1, with six joints in each leg. Its waist and its arms are fixed.
     Real: the lengths, the masses and their centres, and the joints' ranges and torques.
     Assumed: the shapes, and the level lidar on its head.
     base_link is the pelvis, which stands 0.78 m above the floor. -->
<mujoco model="unitree_g1">
  <compiler angle="radian"/>

  <default>
    <joint axis="0 1 0" armature="0.01" frictionloss="0.1"/>
    <site group="4" size="0.005"/>
    <default class="visual">
      <geom type="capsule" group="2" contype="0" conaffinity="0" mass="0" material="silver"/>
      <default class="dark">
        <geom material="black"/>
      </default>
    </default>
    <default class="collision">
      <geom type="capsule" group="3" mass="0"/>
      <default class="sole">
        <geom size="0.01"/>
      </default>
    </default>
  </default>

  <asset>
    <material name="silver" rgba="0.72 0.73 0.76 1" specular="0.6"/>
    <material name="black" rgba="0.13 0.13 0.15 1" specular="0.4"/>
    <material name="visor" rgba="0.2 0.65 0.95 1" emission="0.5"/>
  </asset>

  <worldbody>
    <body name="base_link">
      <freejoint name="base_free"/>
      <inertial pos="0.0145 0 0.144" mass="17.7" diaginertia="0.55 0.45 0.21"/>
      <geom name="pelvis" class="collision" type="sphere" size="0.07" pos="0 0 -0.06"/>
      <geom name="torso" class="collision" type="box" size="0.07 0.1 0.13" pos="0 0 0.2"/>
      <geom name="head" class="collision" size="0.065" fromto="0.01 0 0.42 0.01 0 0.47"/>

      <!-- Pelvis, waist, chest, neck and head -->
      <geom class="dark" type="ellipsoid" size="0.065 0.075 0.08" pos="0 0 -0.06"/>
      <geom class="dark" size="0.045" fromto="0 0 0 0 0 0.1"/>
      <geom class="visual" type="ellipsoid" size="0.08 0.105 0.15" pos="0 0 0.19"/>
      <geom class="visual" size="0.068" fromto="0 -0.045 0.265 0 0.045 0.265"/>
      <geom class="dark" size="0.028" fromto="0 0 0.32 0 0 0.4"/>
      <geom class="dark" type="ellipsoid" size="0.07 0.062 0.088" pos="0.01 0 0.445"/>
      <geom class="visual" type="ellipsoid" size="0.03 0.045 0.02" pos="0.052 0 0.44" material="visor"/>
      <site name="lidar" pos="0.01 0 0.48"/>
      <site name="imu_link"/>

      <!-- Arms -->
      <geom name="left_upper_arm" class="collision" size="0.035" fromto="0 0.15 0.29 0.015 0.16 0.11"/>
      <geom name="left_forearm" class="collision" size="0.03" fromto="0.015 0.16 0.105 0.3 0.15 0.095"/>
      <geom class="visual" size="0.045" fromto="0 0.09 0.29 0 0.15 0.29"/>
      <geom class="visual" size="0.035" fromto="0 0.15 0.29 0.015 0.16 0.11"/>
      <geom class="visual" size="0.03" fromto="0.015 0.16 0.105 0.2 0.153 0.098"/>
      <geom class="dark" type="ellipsoid" size="0.06 0.018 0.035" pos="0.27 0.15 0.095"/>
      <geom name="right_upper_arm" class="collision" size="0.035" fromto="0 -0.15 0.29 0.015 -0.16 0.11"/>
      <geom name="right_forearm" class="collision" size="0.03" fromto="0.015 -0.16 0.105 0.3 -0.15 0.095"/>
      <geom class="visual" size="0.045" fromto="0 -0.09 0.29 0 -0.15 0.29"/>
      <geom class="visual" size="0.035" fromto="0 -0.15 0.29 0.015 -0.16 0.11"/>
      <geom class="visual" size="0.03" fromto="0.015 -0.16 0.105 0.2 -0.153 0.098"/>
      <geom class="dark" type="ellipsoid" size="0.06 0.018 0.035" pos="0.27 -0.15 0.095"/>

      <body name="left_hip_pitch_link" pos="0 0.0645 -0.1027">
        <inertial pos="0.003 0.048 -0.026" mass="1.35" diaginertia="0.0018 0.0014 0.0013"/>
        <joint name="left_hip_pitch_joint" range="-2.53 2.88"/>
        <geom class="dark" type="cylinder" size="0.05" fromto="0 0 0 0 0.07 0"/>
        <body name="left_hip_roll_link" pos="0 0.052 -0.0305" euler="0 -0.175 0">
          <inertial pos="0.03 0 -0.088" mass="1.52" diaginertia="0.0024 0.0024 0.0017"/>
          <joint name="left_hip_roll_joint" axis="1 0 0" range="-0.524 2.967"/>
          <geom class="visual" size="0.045" fromto="0.015 0 -0.01 0.025 0 -0.11"/>
          <body name="left_hip_yaw_link" pos="0.025 0 -0.124">
            <inertial pos="-0.058 -0.011 -0.151" mass="1.7" diaginertia="0.0065 0.0077 0.0024"/>
            <joint name="left_hip_yaw_joint" axis="0 0 1" range="-2.758 2.758"/>
            <geom name="left_thigh" class="collision" size="0.05" fromto="0 0 0 -0.07 0 -0.16"/>
            <geom class="visual" size="0.05" fromto="0 0 -0.02 -0.07 0 -0.16"/>
            <body name="left_knee_link" pos="-0.0783 0.002 -0.1773" euler="0 0.175 0">
              <inertial pos="0.005 0.004 -0.121" mass="1.93" diaginertia="0.0113 0.0113 0.0015"/>
              <joint name="left_knee_joint" range="-0.087 2.88"/>
              <geom name="left_shin" class="collision" size="0.04" fromto="0 0 -0.03 0 0 -0.24"/>
              <geom class="visual" type="ellipsoid" size="0.048 0.043 0.14" pos="0 0 -0.11"/>
              <geom class="visual" size="0.022" fromto="0 0 -0.15 0 0 -0.295"/>
              <body name="left_ankle_pitch_link" pos="0 0 -0.3">
                <inertial pos="-0.007 0 0.011" mass="0.074" diaginertia="1e-5 2e-5 1.3e-5"/>
                <joint name="left_ankle_pitch_joint" range="-0.873 0.524"/>
                <body name="left_ankle_roll_link" pos="0 0 -0.0176">
                  <inertial pos="0.027 0 -0.016" mass="0.61" diaginertia="0.0002 0.0016 0.0017"/>
                  <joint name="left_ankle_roll_joint" axis="1 0 0" range="-0.262 0.262"/>
                  <geom name="left_foot_inner" class="sole" fromto="-0.05 -0.025 -0.025 0.12 -0.03 -0.025"/>
                  <geom name="left_foot_outer" class="sole" fromto="-0.05 0.025 -0.025 0.12 0.03 -0.025"/>
                  <geom class="dark" type="box" size="0.095 0.036 0.008" pos="0.035 0 -0.027"/>
                  <geom class="dark" type="ellipsoid" size="0.085 0.034 0.022" pos="0.03 0 -0.014"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>

      <body name="right_hip_pitch_link" pos="0 -0.0645 -0.1027">
        <inertial pos="0.003 -0.048 -0.026" mass="1.35" diaginertia="0.0018 0.0014 0.0013"/>
        <joint name="right_hip_pitch_joint" range="-2.53 2.88"/>
        <geom class="dark" type="cylinder" size="0.05" fromto="0 0 0 0 -0.07 0"/>
        <body name="right_hip_roll_link" pos="0 -0.052 -0.0305" euler="0 -0.175 0">
          <inertial pos="0.03 0 -0.088" mass="1.52" diaginertia="0.0024 0.0024 0.0017"/>
          <joint name="right_hip_roll_joint" axis="1 0 0" range="-2.967 0.524"/>
          <geom class="visual" size="0.045" fromto="0.015 0 -0.01 0.025 0 -0.11"/>
          <body name="right_hip_yaw_link" pos="0.025 0 -0.124">
            <inertial pos="-0.058 0.011 -0.151" mass="1.7" diaginertia="0.0065 0.0077 0.0024"/>
            <joint name="right_hip_yaw_joint" axis="0 0 1" range="-2.758 2.758"/>
            <geom name="right_thigh" class="collision" size="0.05" fromto="0 0 0 -0.07 0 -0.16"/>
            <geom class="visual" size="0.05" fromto="0 0 -0.02 -0.07 0 -0.16"/>
            <body name="right_knee_link" pos="-0.0783 -0.002 -0.1773" euler="0 0.175 0">
              <inertial pos="0.005 -0.004 -0.121" mass="1.93" diaginertia="0.0113 0.0113 0.0015"/>
              <joint name="right_knee_joint" range="-0.087 2.88"/>
              <geom name="right_shin" class="collision" size="0.04" fromto="0 0 -0.03 0 0 -0.24"/>
              <geom class="visual" type="ellipsoid" size="0.048 0.043 0.14" pos="0 0 -0.11"/>
              <geom class="visual" size="0.022" fromto="0 0 -0.15 0 0 -0.295"/>
              <body name="right_ankle_pitch_link" pos="0 0 -0.3">
                <inertial pos="-0.007 0 0.011" mass="0.074" diaginertia="1e-5 2e-5 1.3e-5"/>
                <joint name="right_ankle_pitch_joint" range="-0.873 0.524"/>
                <body name="right_ankle_roll_link" pos="0 0 -0.0176">
                  <inertial pos="0.027 0 -0.016" mass="0.61" diaginertia="0.0002 0.0016 0.0017"/>
                  <joint name="right_ankle_roll_joint" axis="1 0 0" range="-0.262 0.262"/>
                  <geom name="right_foot_inner" class="sole" fromto="-0.05 0.025 -0.025 0.12 0.03 -0.025"/>
                  <geom name="right_foot_outer" class="sole" fromto="-0.05 -0.025 -0.025 0.12 -0.03 -0.025"/>
                  <geom class="dark" type="box" size="0.095 0.036 0.008" pos="0.035 0 -0.027"/>
                  <geom class="dark" type="ellipsoid" size="0.085 0.034 0.022" pos="0.03 0 -0.014"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <motor name="left_hip_pitch_joint" joint="left_hip_pitch_joint" ctrlrange="-88 88" forcerange="-88 88"/>
    <motor name="left_hip_roll_joint" joint="left_hip_roll_joint" ctrlrange="-139 139" forcerange="-139 139"/>
    <motor name="left_hip_yaw_joint" joint="left_hip_yaw_joint" ctrlrange="-88 88" forcerange="-88 88"/>
    <motor name="left_knee_joint" joint="left_knee_joint" ctrlrange="-139 139" forcerange="-139 139"/>
    <motor name="left_ankle_pitch_joint" joint="left_ankle_pitch_joint" ctrlrange="-50 50" forcerange="-50 50"/>
    <motor name="left_ankle_roll_joint" joint="left_ankle_roll_joint" ctrlrange="-50 50" forcerange="-50 50"/>
    <motor name="right_hip_pitch_joint" joint="right_hip_pitch_joint" ctrlrange="-88 88" forcerange="-88 88"/>
    <motor name="right_hip_roll_joint" joint="right_hip_roll_joint" ctrlrange="-139 139" forcerange="-139 139"/>
    <motor name="right_hip_yaw_joint" joint="right_hip_yaw_joint" ctrlrange="-88 88" forcerange="-88 88"/>
    <motor name="right_knee_joint" joint="right_knee_joint" ctrlrange="-139 139" forcerange="-139 139"/>
    <motor name="right_ankle_pitch_joint" joint="right_ankle_pitch_joint" ctrlrange="-50 50" forcerange="-50 50"/>
    <motor name="right_ankle_roll_joint" joint="right_ankle_roll_joint" ctrlrange="-50 50" forcerange="-50 50"/>
  </actuator>
</mujoco>
