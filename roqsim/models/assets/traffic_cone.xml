<!-- A 0.5 m traffic cone of 2 kg on a weighted foot. All figures are assumed.
     It is drawn as a stack of discs, and collides as the foot and two capsules. -->
<mujoco model="traffic_cone">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="cylinder" group="2" contype="0" conaffinity="0" mass="0" material="orange"/>
    </default>
    <default class="collision">
      <geom type="capsule" group="3"/>
    </default>
  </default>

  <asset>
    <material name="orange" rgba="1 0.36 0.06 1" specular="0.1" emission="0.15"/>
    <material name="white" rgba="0.95 0.95 0.95 1" specular="0.1" emission="0.15"/>
    <material name="rubber" rgba="0.13 0.13 0.14 1" specular="0.1"/>
  </asset>

  <worldbody>
    <body name="traffic_cone">
      <geom name="foot" type="box" size="0.145 0.145 0.0125" pos="0 0 0.0125" mass="1.4" material="rubber"/>
      <geom name="lower" class="collision" size="0.085" fromto="0 0 0.09 0 0 0.16" mass="0.45"/>
      <geom name="upper" class="collision" size="0.04" fromto="0 0 0.24 0 0 0.46" mass="0.15"/>
      <geom class="visual" size="0.1050 0.015" pos="0 0 0.035"/>
      <geom class="visual" size="0.0997 0.015" pos="0 0 0.065"/>
      <geom class="visual" size="0.0943 0.015" pos="0 0 0.095"/>
      <geom class="visual" size="0.0890 0.015" pos="0 0 0.125"/>
      <geom class="visual" size="0.0837 0.015" pos="0 0 0.155"/>
      <geom class="visual" size="0.0783 0.015" pos="0 0 0.185"/>
      <geom class="visual" size="0.0730 0.015" pos="0 0 0.215" material="white"/>
      <geom class="visual" size="0.0677 0.015" pos="0 0 0.245" material="white"/>
      <geom class="visual" size="0.0623 0.015" pos="0 0 0.275" material="white"/>
      <geom class="visual" size="0.0570 0.015" pos="0 0 0.305"/>
      <geom class="visual" size="0.0517 0.015" pos="0 0 0.335"/>
      <geom class="visual" size="0.0463 0.015" pos="0 0 0.365" material="white"/>
      <geom class="visual" size="0.0410 0.015" pos="0 0 0.395" material="white"/>
      <geom class="visual" size="0.0357 0.015" pos="0 0 0.425"/>
      <geom class="visual" size="0.0303 0.015" pos="0 0 0.455"/>
      <geom class="visual" size="0.0250 0.015" pos="0 0 0.485"/>
    </body>
  </worldbody>
</mujoco>
