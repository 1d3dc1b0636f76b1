<!-- A generic six-axis arm with a reach of 0.85 m, carrying the parallel gripper.
     The link lengths, joint names and torque limits are those of a UR5e. The shapes, masses, inertias
     and gains are assumed. At zero it lies stretched along +x; a negative shoulder_lift raises it.
     The pose -0.301 -1.66 2.014 -1.926 -1.571 -0.301 points the tool down at (0.45, 0, 0.35). -->
<mujoco model="arm6">
  <compiler angle="radian"/>

  <default>
    <default class="large">
      <joint axis="0 1 0" range="-6.2832 6.2832" armature="1"/>
      <position kp="4000" kv="500" forcerange="-150 150" inheritrange="1"/>
      <default class="small">
        <joint armature="0.2"/>
        <position kp="1000" kv="100" forcerange="-28 28"/>
      </default>
    </default>
    <default class="visual">
      <geom type="cylinder" group="2" contype="0" conaffinity="0" mass="0" material="white"/>
      <default class="cap">
        <geom material="accent"/>
      </default>
      <default class="tube">
        <geom material="aluminium"/>
      </default>
      <default class="seal">
        <geom material="charcoal"/>
      </default>
    </default>
    <default class="collision">
      <geom type="capsule" group="3" mass="0"/>
    </default>
  </default>

  <asset>
    <model name="gripper" file="parallel_gripper.xml"/>
    <material name="white" rgba="0.92 0.93 0.95 1" specular="0.4"/>
    <material name="aluminium" rgba="0.66 0.69 0.73 1" specular="0.8"/>
    <material name="charcoal" rgba="0.17 0.18 0.2 1" specular="0.3"/>
    <material name="accent" rgba="0.95 0.45 0.1 1" specular="0.4"/>
  </asset>

  <worldbody>
    <body name="base_link">
      <inertial pos="0 0 0.04" mass="4" diaginertia="0.007 0.007 0.009"/>
      <geom class="collision" type="cylinder" size="0.075" fromto="0 0 0 0 0 0.095"/>
      <geom class="seal" size="0.075" fromto="0 0 0 0 0 0.018"/>
      <geom class="tube" size="0.062" fromto="0 0 0.018 0 0 0.09"/>
      <geom class="seal" size="0.059" fromto="0 0 0.09 0 0 0.098"/>

      <body name="shoulder_link" pos="0 0 0.1625">
        <joint name="shoulder_pan_joint" class="large" axis="0 0 1"/>
        <inertial pos="0 0 0" mass="3.7" diaginertia="0.01 0.01 0.007"/>
        <geom class="collision" size="0.062" fromto="0 0 0 0 0 0.015"/>
        <geom class="visual" size="0.062" fromto="0 0 -0.0645 0 0 0.066"/>
        <geom class="cap" size="0.057" fromto="0 0 0.066 0 0 0.076"/>
        <geom class="seal" size="0.057" fromto="0 0 0 0 0.075 0"/>

        <body name="upper_arm_link">
          <joint name="shoulder_lift_joint" class="large"/>
          <inertial pos="0.2125 0.138 0" mass="8.1" diaginertia="0.015 0.15 0.15"/>
          <geom class="collision" size="0.06" fromto="0 0.142 0 0.425 0.142 0"/>
          <geom class="visual" size="0.062" fromto="0 0.075 0 0 0.2 0"/>
          <geom class="cap" size="0.057" fromto="0 0.2 0 0 0.21 0"/>
          <geom class="tube" size="0.046" fromto="0 0.138 0 0.425 0.138 0"/>
          <geom class="visual" size="0.06" fromto="0.425 0.075 0 0.425 0.2 0"/>
          <geom class="cap" size="0.055" fromto="0.425 0.2 0 0.425 0.21 0"/>

          <body name="forearm_link" pos="0.425 0 0">
            <joint name="elbow_joint" class="large" range="-3.1416 3.1416"/>
            <inertial pos="0.17 0.007 0" mass="2.6" diaginertia="0.004 0.04 0.04"/>
            <geom class="collision" size="0.055" fromto="0 0.005 0 0 0.015 0"/>
            <geom class="collision" size="0.04" fromto="0 0.007 0 0.3922 0.007 0"/>
            <geom class="seal" size="0.055" fromto="0 0.065 0 0 0.075 0"/>
            <geom class="visual" size="0.056" fromto="0 -0.04 0 0 0.065 0"/>
            <geom class="cap" size="0.051" fromto="0 -0.048 0 0 -0.04 0"/>
            <geom class="tube" size="0.036" fromto="0 0.007 0 0.3922 0.007 0"/>
            <geom class="visual" size="0.042" fromto="0.3922 -0.042 0 0.3922 0.07 0"/>
            <geom class="cap" size="0.038" fromto="0.3922 -0.05 0 0.3922 -0.042 0"/>

            <body name="wrist_1_link" pos="0.3922 0.1333 0">
              <joint name="wrist_1_joint" class="small"/>
              <inertial pos="0 -0.01 0" mass="1.3" diaginertia="0.0025 0.0025 0.002"/>
              <geom class="collision" size="0.042" fromto="0 0 -0.01 0 0 0.015"/>
              <geom class="seal" size="0.038" fromto="0 -0.0633 0 0 0 0"/>
              <geom class="visual" size="0.042" fromto="0 0 -0.05 0 0 0.048"/>
              <geom class="cap" size="0.038" fromto="0 0 0.048 0 0 0.056"/>

              <body name="wrist_2_link" pos="0 0 -0.0997">
                <joint name="wrist_2_joint" class="small" axis="0 0 -1"/>
                <inertial pos="0 0 0.01" mass="1.3" diaginertia="0.0025 0.002 0.0025"/>
                <geom class="collision" size="0.042" fromto="0 -0.015 0 0 0.02 0"/>
                <geom class="seal" size="0.038" fromto="0 0 0 0 0 0.05"/>
                <geom class="visual" size="0.042" fromto="0 -0.048 0 0 0.055 0"/>
                <geom class="cap" size="0.038" fromto="0 -0.056 0 0 -0.048 0"/>

                <body name="wrist_3_link" pos="0 0.0996 0">
                  <joint name="wrist_3_joint" class="small"/>
                  <inertial pos="0 -0.02 0" mass="0.4" diaginertia="0.0002 0.0003 0.0002"/>
                  <geom class="collision" type="cylinder" size="0.038" fromto="0 -0.044 0 0 0 0"/>
                  <geom class="tube" size="0.038" fromto="0 -0.045 0 0 -0.008 0"/>
                  <geom class="seal" size="0.0315" fromto="0 -0.008 0 0 0 0"/>
                  <site name="attachment_site" group="5" size="0.005" xyaxes="-1 0 0 0 0 1"/>
                  <site name="tool0" group="4" size="0.005" xyaxes="-1 0 0 0 0 1"/>
                  <frame xyaxes="-1 0 0 0 0 1">
                    <attach model="gripper" body="gripper_base" prefix=""/>
                  </frame>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <!-- Links that cannot touch. The first pair needs saying: a fixed base is not filtered as a parent. -->
  <contact>
    <exclude body1="base_link" body2="shoulder_link"/>
    <exclude body1="base_link" body2="upper_arm_link"/>
    <exclude body1="forearm_link" body2="wrist_2_link"/>
    <exclude body1="wrist_1_link" body2="wrist_3_link"/>
  </contact>

  <actuator>
    <position name="shoulder_pan" class="large" joint="shoulder_pan_joint"/>
    <position name="shoulder_lift" class="large" joint="shoulder_lift_joint"/>
    <position name="elbow" class="large" joint="elbow_joint"/>
    <position name="wrist_1" class="small" joint="wrist_1_joint"/>
    <position name="wrist_2" class="small" joint="wrist_2_joint"/>
    <position name="wrist_3" class="small" joint="wrist_3_joint"/>
  </actuator>

  <!-- arm_controller compensates gravity and other loads on these, within their limits. -->
  <custom>
    <numeric name="shoulder_pan:motor" data="1"/>
    <numeric name="shoulder_lift:motor" data="1"/>
    <numeric name="elbow:motor" data="1"/>
    <numeric name="wrist_1:motor" data="1"/>
    <numeric name="wrist_2:motor" data="1"/>
    <numeric name="wrist_3:motor" data="1"/>
  </custom>
</mujoco>
